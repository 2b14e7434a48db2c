// Codes keep the order of their values, so a comparison is one range of codes, and decodes nothing.
#include "table/query/filter.hpp"

#include <algorithm>
#include <bit>

#include "base/function_ref.hpp"
#include "base/text/units.hpp"
#include "table/query/value_set.hpp"

namespace oarlock::table {
namespace {

/// The first code that `reaches`, or the one after the last.
Int128 first_code(const Piece& piece, FunctionRef<bool(std::uint64_t)> reaches) {
  Int128 low = 0;
  for (Int128 high = Int128{piece.top_code} + 1; low < high;) {
    const Int128 middle = (low + high) >> 1;
    if (reaches(static_cast<std::uint64_t>(middle))) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/// Of the values that are not null, how many are in the range.
SegmentMatch judge_range(const Condition& test, const Piece& piece) {
  if (test.values) {
    if (test.values->keys_within(piece).empty()) return SegmentMatch::none;
    const bool has_one_value = piece.coding != Coding::word && piece.least == piece.greatest;
    return has_one_value ? SegmentMatch::all : SegmentMatch::some;
  }
  if (piece.coding != Coding::word) {
    if (std::max<Int128>(test.least, piece.least) > std::min<Int128>(test.greatest, piece.greatest))
      return SegmentMatch::none;
    const bool covers = test.least <= piece.least && piece.greatest <= test.greatest;
    return covers ? SegmentMatch::all : SegmentMatch::some;
  }
  const Key first = key_of_prefix(test.first_text);
  const Key end = test.end_text ? key_of_prefix(*test.end_text) : INT64_MAX;
  if (piece.greatest < first || piece.least > end) return SegmentMatch::none;
  return first < piece.least && piece.greatest < end ? SegmentMatch::all : SegmentMatch::some;
}

SegmentMatch opposite(SegmentMatch verdict) {
  if (verdict == SegmentMatch::some) return verdict;
  return verdict == SegmentMatch::all ? SegmentMatch::none : SegmentMatch::all;
}

SegmentMatch judge_test(const Condition& test, const Piece& piece) {
  const SegmentMatch present = piece.has_bitmap() ? SegmentMatch::some
                               : piece.nulls == 0 ? SegmentMatch::all
                                                  : SegmentMatch::none;
  if (test.form == Condition::Form::is_null) return opposite(present);
  if (test.form == Condition::Form::is_not_null) return present;
  const SegmentMatch inside = judge_range(test, piece);
  return std::min(present, test.form == Condition::Form::inside ? inside : opposite(inside));
}

template <class Code>
void mark_range(const Code* __restrict codes, CodeRange range, bool outside, std::size_t rows,
                std::uint8_t* __restrict mask) {
  const auto first = static_cast<Code>(range.first);
  const auto span = static_cast<Code>(range.last - range.first);
  for (std::size_t row = 0; row < rows; ++row) {
    mask[row] = (static_cast<Code>(codes[row] - first) <= span) != outside;
  }
}

/// With fewer codes than rows, each code is looked up only once.
void mark_members(const ValueSet& values, const PieceView& piece, bool outside,
                  std::span<std::uint8_t> mask) {
  const auto mark_of = [&](std::uint64_t code) -> std::uint8_t {
    return values.contains(piece, code) != outside ? 1 : 0;
  };
  if (piece.width == 0) return static_cast<void>(std::ranges::fill(mask, mark_of(0)));
  piece.with_codes([&](const auto* codes) {
    if (piece.top_code >= mask.size()) {
      std::transform(codes, codes + mask.size(), mask.begin(), mark_of);
      return;
    }
    std::vector<std::uint8_t> marks(piece.top_code + 1);
    for (std::size_t code = 0; code < marks.size(); ++code)
      marks[code] = mark_of(code);
    std::transform(codes, codes + mask.size(), mask.begin(),
                   [known = marks.data(), top = piece.top_code](std::uint64_t code) {
                     return known[std::min(code, top)];
                   });
  });
}

void mark_test(const Condition& test, const PieceView& piece, std::span<std::uint8_t> mask) {
  const bool wants_nulls = test.form == Condition::Form::is_null;
  if (wants_nulls || test.form == Condition::Form::is_not_null) {
    std::ranges::fill(mask, wants_nulls ? 0 : 1);
  } else if (test.values) {
    mark_members(*test.values, piece, test.form == Condition::Form::outside, mask);
  } else {
    const bool outside = test.form == Condition::Form::outside;
    const CodeRange range = codes_inside(test, piece);
    if (range.first > range.last || piece.width == 0) {
      std::ranges::fill(mask, (range.first <= range.last) != outside ? 1 : 0);
    } else {
      piece.with_codes(
          [&](const auto* codes) { mark_range(codes, range, outside, mask.size(), mask.data()); });
    }
  }
  if (!piece.has_bitmap()) return;
  const auto* const bitmap =
      reinterpret_cast<const std::uint64_t*>(piece.data + piece.bitmap_start());
  for (std::size_t first = 0; first < mask.size(); first += 64) {
    for (std::uint64_t nulls = bitmap[first / 64]; nulls != 0; nulls &= nulls - 1) {
      mask[first + std::countr_zero(nulls)] = wants_nulls ? 1 : 0;
    }
  }
}

}  // namespace

SegmentMatch judge(const Condition& condition, Segment segment) {
  if (condition.is_test()) return judge_test(condition, segment[condition.column]);
  const bool needs_all = condition.form == Condition::Form::all_of;
  SegmentMatch verdict = needs_all ? SegmentMatch::all : SegmentMatch::none;
  for (const Condition& part : condition.parts) {
    const SegmentMatch own = judge(part, segment);
    verdict = needs_all ? std::min(verdict, own) : std::max(verdict, own);
  }
  return verdict;
}

void mark_undecided(const Condition& condition, Segment segment, std::vector<bool>& columns) {
  if (judge(condition, segment) != SegmentMatch::some) return;
  if (condition.is_test()) columns[condition.column] = true;
  for (const Condition& part : condition.parts) {
    mark_undecided(part, segment, columns);
  }
}

CodeRange codes_inside(const Condition& test, const PieceView& piece) {
  const bool is_text = piece.coding == Coding::word;
  const Int128 first = first_code(piece, [&](std::uint64_t code) {
    return is_text ? piece.word(code) >= test.first_text : piece.key_of(code) >= test.least;
  });
  const Int128 end = first_code(piece, [&](std::uint64_t code) {
    return is_text ? test.end_text && piece.word(code) >= *test.end_text
                   : piece.key_of(code) > test.greatest;
  });
  if (first >= end) return {};
  return {static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(end - 1)};
}

std::span<std::uint8_t> Filter::evaluate(const Condition& condition, Segment segment,
                                         std::size_t depth) {
  if (masks_.size() == depth) masks_.emplace_back(most_segment_rows);
  const std::span mask(masks_[depth].data(), segment.front().rows);
  if (condition.is_test()) {
    mark_test(condition, segment[condition.column], mask);
    return mask;
  }
  const bool needs_all = condition.form == Condition::Form::all_of;
  std::ranges::fill(mask, needs_all ? 1 : 0);
  for (const Condition& part : condition.parts) {
    // A part that would decide the whole is not here, so one that is decided changes nothing.
    if (judge(part, segment) != SegmentMatch::some) continue;
    const std::uint8_t* const own = evaluate(part, segment, depth + 1).data();
    for (std::size_t row = 0; row < mask.size(); ++row) {
      mask[row] = needs_all ? mask[row] & own[row] : mask[row] | own[row];
    }
  }
  return mask;
}

void Filter::select(const Condition& condition, Segment segment, std::vector<std::uint16_t>& rows) {
  const std::size_t count = evaluate(condition, segment, 0).size();
  std::uint8_t* const mask = masks_.front().data();
  std::fill(mask + count, mask + round_up(count, 32), 0);
  rows.clear();
  for (std::size_t first = 0; first < count; first += 32) {
    std::uint64_t words[4];
    std::memcpy(words, mask + first, sizeof words);
    if ((words[0] | words[1] | words[2] | words[3]) == 0) continue;
    // The product gathers the lowest bit of each byte in the top one.
    std::uint64_t bits = 0;
    for (unsigned at = 0; at < 4; ++at) {
      bits |= words[at] * 0x0102'0408'1020'4080 >> 56 << 8 * at;
    }
    for (; bits != 0; bits &= bits - 1) {
      rows.push_back(static_cast<std::uint16_t>(first + std::countr_zero(bits)));
    }
  }
}

}  // namespace oarlock::table
