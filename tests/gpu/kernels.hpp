// Kernels that use arrays as a user's might, and as badly.
#pragma once

#include "graph/gpu/kernels/kernel_list.hpp"
#include "kmeans/gpu/lloyd_kernels.hpp"
#include "oarlock/detail/gpu/row_kernels.hpp"
#include "table/gpu/query_kernels.hpp"

namespace oarlock::test {

using Numbers = GpuView<std::uint64_t>;

/// Some threads go through a cursor, and their neighbours do not.
struct Gather {
  Numbers values;
  const std::uint64_t* indices;
  std::uint64_t* found;

  OARLOCK_DEVICE void operator()(const gpu::Items& items) const {
    auto cursor = values.cursor();
    items.each([&](std::uint64_t item) {
      found[item] = item % 3 == 0 ? values[indices[item]] : cursor[indices[item]];
    });
  }
};

/// Adds the item's number plus one to an element of its own. Done twice, it gives a wrong value.
template <class T>
struct Increase {
  GpuView<T> values;
  const std::uint64_t* indices;

  OARLOCK_DEVICE void operator()(const gpu::Items& items) const {
    auto cursor = values.cursor();
    items.each([&](std::uint64_t item) {
      const std::uint64_t index = indices[item];
      if (item % 3 == 0) return values.set(index, static_cast<T>(values[index] + item + 1));
      cursor.set(index, static_cast<T>(cursor[index] + item + 1));
    });
  }
};

/// Each thread holds three lines while it asks for others, and then reads the three again.
struct Hoard {
  Numbers values;
  const std::uint64_t* indices;
  std::uint64_t* found;

  OARLOCK_DEVICE void operator()(const gpu::Items& items) const {
    auto first = values.cursor();
    auto second = values.cursor();
    auto third = values.cursor();
    items.each([&](std::uint64_t item) {
      const std::uint64_t* own = indices + 4 * item;
      std::uint64_t sum = first[own[0]];
      sum += second[own[1]];
      sum += third[own[2]];
      sum += values[own[3]];
      sum += first[own[0]];
      sum += second[own[1]];
      found[item] = sum + third[own[2]];
    });
  }
};

struct SumEveryNth {
  Numbers values;
  std::uint32_t step;
  std::uint64_t* sums;

  OARLOCK_DEVICE void operator()(const gpu::Items& items) const {
    items.each([&](std::uint64_t item) {
      std::uint64_t sum = 0;
      values.scan(item, values.size(), step,
                  [&](std::uint64_t index, std::uint64_t value) { sum += value ^ index; });
      sums[item] = sum;
    });
  }
};

/// Neighbouring lanes read different arrays with the same instruction.
struct Alternate {
  Numbers even;
  Numbers odd;
  std::uint64_t* found;

  OARLOCK_DEVICE void operator()(const gpu::Items& items) const {
    items.each([&](std::uint64_t item) { found[item] = (item % 2 == 0 ? even : odd)[item]; });
  }
};

/// Reads one array while a cursor holds a line of another that it has written.
struct WriteThenRead {
  Numbers written;
  Numbers read;
  std::uint64_t index;

  OARLOCK_DEVICE void operator()(const gpu::Items& items) const {
    auto cursor = written.cursor();
    items.each([&](std::uint64_t item) {
      cursor.set(item, 7);
      cursor.set(item + 1, read[index]);
    });
  }
};

using TestKernels = table::WithQueries<kmeans::WithLloyd<graph::GraphKernels>>::With<
    Gather, Increase<std::uint8_t>, Increase<std::uint16_t>, Increase<std::uint32_t>,
    Increase<std::uint64_t>, Hoard, SumEveryNth, Alternate, WriteThenRead, gpu::GatherRows<float>,
    gpu::GatherRows<std::uint64_t>, gpu::PoolRows<float, double>>;

}  // namespace oarlock::test
