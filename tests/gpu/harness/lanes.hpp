// Runs device code on the CPU, by defining what warp.hpp declares. It tests the code, and is no
// GPU.
#pragma once

#include <cstdint>
#include <functional>

namespace oarlock::test {

/// Runs `kernel` on every lane of a few warps.
///
/// The lanes are fibers, 32 to a warp, which switch at any access to shared memory as the seed
/// decides. Under a sanitizer they are threads, 4 to a warp, and only warp::sync() and the code's
/// own atomics order them, so ThreadSanitizer sees a missing acquire, release or sync.
void run_on_lanes(std::uint64_t seed, const std::function<void()>& kernel);

}  // namespace oarlock::test
