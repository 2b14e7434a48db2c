// Limits the instruction sets that Highway compiles for. It comes before Highway's own headers.
#pragma once

// Arrays of vectors need a size that is known when compiling, and the other sets add nothing.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
