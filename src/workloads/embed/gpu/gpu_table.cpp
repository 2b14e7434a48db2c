// Chooses the kernel for a width or a type.
#include "embed/gpu/gpu_table.hpp"

#include <bit>

#include "embed/gpu/table_kernels.hpp"

namespace oarlock::embed {

GpuTable::GpuTable(std::shared_ptr<gpu::Device> device, store::Volume bytes, std::uint64_t rows,
                   const GpuCacheOptions& options, const store::QueueOptions& queue_options)
    : cache_(std::move(device), options, queue_options),
      array_(cache_, std::move(bytes)),
      rows_(rows) {}

std::size_t GpuTable::line_bytes_for(std::uint64_t row_bytes) {
  if (row_bytes >= 4 * kibibyte) return std::min(std::bit_floor(row_bytes), 64 * kibibyte);
  return std::clamp<std::size_t>(std::bit_ceil(4 * row_bytes), 512, 4 * kibibyte);
}

template <class T>
auto GpuTable::rows_of() const {
  gpu::ArrayView view = array_.untyped_view();
  view.size /= sizeof(T);
  gpu::RowsOf<T> table(GpuView<T>(view), rows_);
  table.counts_from_end = true;
  return table;
}

/// It copies the widest words that stay aligned on both sides.
void GpuTable::gather(const std::int64_t* ids, std::uint64_t count, void* into) {
  const auto copy = [&]<class Word>(Word* words) {
    const gpu::GatherRows<Word> kernel{rows_of<Word>(), reinterpret_cast<const std::uint64_t*>(ids),
                                       words};
    cache_.run_items(kernel, count * kernel.table.lanes);
  };
  const gpu::ArrayView& view = array_.untyped_view();
  const std::uint64_t places =
      view.first_byte | view.size / rows_ | std::bit_cast<std::uint64_t>(into);
  if (places % 8 == 0) return copy(static_cast<std::uint64_t*>(into));
  if (places % 4 == 0) return copy(static_cast<std::uint32_t*>(into));
  if (places % 2 == 0) return copy(static_cast<std::uint16_t*>(into));
  copy(static_cast<std::uint8_t*>(into));
}

void GpuTable::sum_bags(FloatType type, const std::int64_t* ids, const std::int64_t* bounds,
                        std::uint64_t bags, void* sums) {
  const auto add = [&]<class T, class Sum, class Number>(T, Sum, Number) {
    const gpu::PoolRows<T, Sum, Number> kernel{
        rows_of<T>(), reinterpret_cast<const std::uint64_t*>(ids),
        reinterpret_cast<const std::uint64_t*>(bounds), static_cast<Sum*>(sums), false};
    cache_.run_items(kernel, bags * kernel.table.lanes);
  };
  switch (type) {
    case FloatType::float16:
      return add(std::uint16_t{}, float{}, formats::Half{});
    case FloatType::bfloat16:
      return add(std::uint16_t{}, float{}, BFloat16{});
    case FloatType::float32:
      return add(float{}, float{}, float{});
    case FloatType::float64:
      return add(double{}, double{}, double{});
  }
}

}  // namespace oarlock::embed
