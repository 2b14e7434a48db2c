// Highway compiles this file once for each instruction set. A group's selectors lie apart from its
// codes, so the only chains from one group to the next are two additions.
#include "graph/storage/page_decoder.hpp"

#include <cstring>

#include "base/error.hpp"

#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graph/storage/page_decoder.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oarlock::graph::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
HWY_INLINE T load(const std::uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

/// For any width.
template <class V>
struct ScalarGaps {
  const PageHeader& header;

  HWY_INLINE void decode(const std::uint8_t* selectors, const std::uint8_t* codes,
                         std::size_t count, V target, V* targets) const {
    std::size_t bit = 0;
    for (std::size_t arc = 0; arc < count; ++arc) {
      const unsigned kind = selectors[arc / 4] >> (2 * (arc % 4)) & 3U;
      const unsigned width = header.widths[kind];
      const std::uint64_t code =
          load<std::uint64_t>(codes + bit / 8) >> (bit % 8) & ((std::uint64_t{1} << width) - 1);
      targets[arc] = target +=
          static_cast<V>(code + static_cast<std::uint64_t>(kind == 3 ? header.least_gap : 1));
      bit += width;
    }
  }
};

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

/// Four codes and their offset in a byte fit in 16 bytes.
constexpr unsigned most_vector_width = 30;
/// One code and its offset fit in 4 bytes.
constexpr unsigned most_narrow_width = 25;

/// Each 16 bytes of a vector decode four codes. It writes whole groups.
template <bool spans_five_bytes>
class VectorGaps {
  using Tag = hn::CappedTag<std::uint32_t, group_arcs>;
  using Bytes = hn::Repartition<std::uint8_t, Tag>;
  using Vector = hn::Vec<Tag>;
  static constexpr std::size_t lanes = hn::MaxLanes(Tag());

 public:
  HWY_INLINE explicit VectorGaps(const PageHeader& header)
      : widths_(hn::Set(Tag(), load<std::uint32_t>(header.widths.data()))),
        last_bias_(hn::Set(Tag(), static_cast<std::uint32_t>(header.least_gap - 1))) {}

  HWY_INLINE void decode(const std::uint8_t* selectors, const std::uint8_t* codes,
                         std::size_t count, std::uint32_t target, std::uint32_t* targets) const {
    const Tag d;
    const Vector one = hn::Set(d, 1);
    const Vector three = hn::Set(d, 3);
    const Vector selector_shifts = hn::Add(hn::Iota(d, 0), hn::Iota(d, 0));
    alignas(16) static constexpr std::uint32_t low_bytes[4] = {0, 0x04040404, 0x08080808,
                                                               0x0c0c0c0c};
    Vector previous = hn::Set(d, target);
    std::uint32_t bit = 0;
    for (std::size_t arc = 0; arc < count; arc += lanes) {
      const Vector kinds =
          hn::And(hn::Set(d, load<std::uint32_t>(selectors + arc / 4)) >> selector_shifts, three);
      const Vector widths = hn::And(look_up(widths_, kinds), hn::Set(d, 0xff));
      const Vector ends = sums_in_blocks(widths);
      alignas(32) std::uint32_t bits[lanes];
      hn::Store(ends, d, bits);

      Vector starts = hn::Sub(ends, widths);
      const Vector data = load_codes(codes, bit, bits[3], starts);
      bit += bits[3] + (lanes > 4 ? bits[lanes - 1] : 0);
      const Vector firsts = look_up(hn::ShiftRight<3>(starts), hn::LoadDup128(d, low_bytes));
      const Vector shifts = hn::And(starts, hn::Set(d, 7));
      Vector gaps = look_up(data, hn::Add(firsts, hn::Set(d, 0x03020100))) >> shifts;
      if constexpr (spans_five_bytes) {
        const Vector places =
            hn::And(hn::Add(firsts, hn::Set(d, 0x04030201)), hn::Set(d, 0x0f0f0f0f));
        const Vector top = hn::And(look_up(data, places), hn::Set(d, 0xff000000));
        gaps = hn::Or(gaps, top << hn::Sub(hn::Set(d, 8), shifts));
      }
      gaps = hn::And(gaps, hn::Sub(one << widths, one));
      gaps = hn::Add(hn::Add(gaps, one), hn::IfThenElseZero(hn::Eq(kinds, three), last_bias_));

      const Vector sums = sums_in_blocks(gaps);
      const Vector totals = hn::Broadcast<3>(sums);
#if HWY_MAX_BYTES >= 32
      const Vector swapped = hn::ConcatLowerUpper(d, totals, totals);
      const Vector lower = hn::AndNot(hn::VecFromMask(d, hn::FirstN(d, 4)), swapped);
      hn::StoreU(hn::Add(hn::Add(sums, lower), previous), d, targets + arc);
      previous = hn::Add(previous, hn::Add(totals, swapped));
#else
      hn::StoreU(hn::Add(sums, previous), d, targets + arc);
      previous = hn::Add(previous, totals);
#endif
    }
  }

 private:
  static HWY_INLINE Vector look_up(Vector table, Vector places) {
    return hn::BitCast(
        Tag(), hn::TableLookupBytes(hn::BitCast(Bytes(), table), hn::BitCast(Bytes(), places)));
  }

  static HWY_INLINE Vector sums_in_blocks(Vector values) {
    const Vector pairs = hn::Add(values, hn::ShiftLeftLanes<1>(Tag(), values));
    return hn::Add(pairs, hn::ShiftLeftLanes<2>(Tag(), pairs));
  }

  /// The codes from `bit`, and in an upper block those `lower_bits` later. Adds to `starts` where
  /// each block's first lies in its byte.
  static HWY_INLINE Vector load_codes(const std::uint8_t* codes, std::uint32_t bit,
                                      [[maybe_unused]] std::uint32_t lower_bits, Vector& starts) {
    const Tag d;
    const hn::FixedTag<std::uint8_t, 16> block;
#if HWY_MAX_BYTES >= 32
    const std::uint32_t upper = bit + lower_bits;
    starts = hn::Add(starts, hn::ConcatUpperLower(d, hn::Set(d, upper % 8), hn::Set(d, bit % 8)));
    return hn::BitCast(d, hn::Combine(Bytes(), hn::LoadU(block, codes + upper / 8),
                                      hn::LoadU(block, codes + bit / 8)));
#else
    starts = hn::Add(starts, hn::Set(d, bit % 8));
    return hn::BitCast(d, hn::LoadU(block, codes + bit / 8));
#endif
  }

  Vector widths_;
  Vector last_bias_;
};

#endif

/// `offsets` and `targets` start at the page's first vertex and arc.
template <class V, class Gaps>
HWY_INLINE void decode_blocks(const std::uint8_t* page, const PageEntry& entry, Selection wanted,
                              const Gaps& gaps, std::uint64_t* HWY_RESTRICT offsets, V* targets) {
  const auto* const blocks = reinterpret_cast<const BlockEntry*>(page + sizeof(PageHeader));
  const std::uint64_t origin = entry.first_vertex();
  const BlockEntry* block = blocks + static_cast<std::uint32_t>(wanted[0] - origin) *
                                         load<std::uint16_t>(page) /
                                         static_cast<std::uint32_t>(entry.vertex_count());
  while (origin + block->first_vertex > wanted[0]) {
    --block;
  }
  while (wanted.size > 0) {
    while (origin + block[1].first_vertex <= wanted[0]) {
      ++block;
    }
    const Selection own = wanted.head(wanted.count_below(origin + block[1].first_vertex));
    wanted = wanted.without(own.size);
    const std::uint64_t first_arc = entry.first_arc + block->first_arc;
    const std::size_t arcs = block[1].first_arc - block->first_arc;
    if (arcs == 0) {
      for (std::size_t at = 0; at < own.size; ++at) {
        offsets[own[at] - origin] = offsets[own[at] - origin + 1] = first_arc;
      }
      continue;
    }
    const std::size_t vertices = block[1].first_vertex - block->first_vertex;
    const std::uint8_t* const starts = page + block->first_byte + sizeof(V);
    std::uint64_t* const own_offsets = offsets + block->first_vertex;
    own_offsets[0] = first_arc;
    // A fixed number, which takes no branch. Those beyond the block are overwritten or never read.
    for (std::size_t at = 0; at < most_block_vertices; ++at) {
      own_offsets[at + 1] = first_arc + starts[at];
    }
    own_offsets[vertices] = first_arc + arcs;
    const std::uint8_t* const selectors = starts + vertices - 1;
    gaps.decode(selectors, selectors + (arcs + 3) / 4,
                offsets[own[own.size - 1] - origin + 1] - first_arc,
                load<V>(starts - sizeof(V)) - 1, targets + block->first_arc);
  }
}

}  // namespace

void decode_page(const std::uint8_t* page, const PageEntry& entry, Selection wanted,
                 std::size_t vertex_bytes, std::uint64_t* offsets, void* targets) {
  const auto header = load<PageHeader>(page);
  if (vertex_bytes == sizeof(std::uint64_t)) {
    return decode_blocks(page, entry, wanted, ScalarGaps<std::uint64_t>{header}, offsets,
                         static_cast<std::uint64_t*>(targets));
  }
  auto* const narrow = static_cast<std::uint32_t*>(targets);
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  const unsigned widest = std::max(header.widths[2], header.widths[3]);
  if (widest <= most_narrow_width)
    return decode_blocks(page, entry, wanted, VectorGaps<false>(header), offsets, narrow);
  if (widest <= most_vector_width)
    return decode_blocks(page, entry, wanted, VectorGaps<true>(header), offsets, narrow);
#endif
  decode_blocks(page, entry, wanted, ScalarGaps<std::uint32_t>{header}, offsets, narrow);
}

}  // namespace oarlock::graph::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::graph {

HWY_EXPORT(decode_page);

PageDecoder::PageDecoder(std::size_t vertex_bytes)
    : vertex_bytes_(vertex_bytes),
      offsets_(most_page_vertices + most_block_vertices + 1),
      targets_(most_page_arcs + group_arcs) {}

detail::ArcBlock PageDecoder::decode(const std::byte* page, const PageEntry* entry,
                                     Selection wanted) {
  const auto* const blocks = reinterpret_cast<const BlockEntry*>(page + sizeof(PageHeader));
  const std::size_t count = reinterpret_cast<const PageHeader*>(page)->blocks;
  const std::uint64_t last_arc = entry[1].first_arc;
  if (count >= (page_bytes - sizeof(PageHeader)) / sizeof(BlockEntry) ||
      blocks[count].first_vertex != entry->vertex_count() ||
      blocks[count].first_arc != last_arc - entry->first_arc) {
    throw InputError("a page of arcs does not match the dataset's index; import the graph again");
  }
  HWY_DYNAMIC_DISPATCH(decode_page)
  (reinterpret_cast<const std::uint8_t*>(page), *entry, wanted, vertex_bytes_, offsets_.data(),
   targets_.data());
  if (entry[1].first_vertex() < entry->end_vertex()) offsets_[entry->vertex_count()] = last_arc + 1;
  return {.vertices = {wanted.list, wanted.list != nullptr ? wanted.size : 0},
          .offsets = {offsets_.data(), entry->first_vertex()},
          .first_arc = entry->first_arc,
          .last_arc = last_arc,
          .targets = targets_.data()};
}

}  // namespace oarlock::graph
#endif
