// Calls Highway's vqsort (Blacher et al., 2022), which has keys of up to 128 bits.
#include "graph/sort.hpp"

#include <hwy/contrib/sort/vqsort.h>
#include <hwy/targets.h>

#include <algorithm>

namespace oarlock::graph {
namespace {

template <class LibraryKey, class Own>
void vector_sort(std::span<Own> keys) {
  static_assert(sizeof(LibraryKey) == sizeof(Own) && alignof(LibraryKey) == alignof(Own));
  // vqsort asks the kernel for a seed in every call.
  if (keys.size() < 48) return std::sort(keys.begin(), keys.end());
  // A sorter owns a small work area, so threads cannot share one.
  thread_local const hwy::Sorter sorter;
  sorter(reinterpret_cast<LibraryKey*>(keys.data()), keys.size(), hwy::SortAscending());
}

}  // namespace

void sort_keys(std::span<std::uint32_t> keys) {
  vector_sort<std::uint32_t>(keys);
}

void sort_keys(std::span<std::uint64_t> keys) {
  vector_sort<std::uint64_t>(keys);
}

void sort_keys(std::span<Key<1>> keys) {
  vector_sort<std::uint64_t>(keys);
}

void sort_keys(std::span<Key<2>> keys) {
  // vqsort aborts on such keys if the processor has no vector instructions that it can use.
  static const bool has_vectors = (hwy::SupportedTargets() & ~(HWY_SCALAR | HWY_EMU128)) != 0;
  if (!has_vectors) return std::sort(keys.begin(), keys.end());
  vector_sort<hwy::uint128_t>(keys);
}

void sort_keys(std::span<Key<3>> keys) {
  std::sort(keys.begin(), keys.end());
}

}  // namespace oarlock::graph
