// Highway compiles this file once for each instruction set. A greater code stands for a greater
// value, so of the codes of a minimum or a maximum only one is decoded.
#include "table/groups/totals.hpp"

#include <numeric>

#include "base/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "table/groups/totals.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oarlock::table::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<std::uint64_t> words;
constexpr hn::RebindToSigned<decltype(words)> integers;
using Words = hn::Vec<decltype(words)>;

/// Signed sums of 64-bit digits, in halves that cannot overflow.
struct DigitSum {
  Words low;
  Words high;

  /// `sign` is all ones where the digit counts negatively.
  void add(Words digits, Words sign) {
    low += (hn::And(digits, hn::Set(words, UINT32_MAX)) ^ sign) - sign;
    high += (hn::ShiftRight<32>(digits) ^ sign) - sign;
  }

  Int128 total() const {
    const auto sum_of = [](Words lanes) HWY_ATTR {
      return hn::GetLane(hn::SumOfLanes(integers, hn::BitCast(integers, lanes)));
    };
    return Int128{sum_of(high)} * (Int128{1} << 32) + sum_of(low);
  }
};

}  // namespace

/// Cuts the values into RealDigits. It adds nothing and returns false unless all are finite, and
/// those that are not zero start in two neighbouring bins. `values` is padded with zeros.
bool add_digits(const double* values, std::size_t count, RealSum& sum) {
  const auto bits_at = [&](std::size_t at) HWY_ATTR {
    return hn::BitCast(words, hn::LoadU(hn::Rebind<double, decltype(words)>(), values + at));
  };
  const Words magnitude_mask = hn::Set(words, INT64_MAX);
  auto greatest = hn::Zero(integers);
  for (std::size_t at = 0; at < count; at += hn::Lanes(words)) {
    greatest = hn::Max(greatest, hn::BitCast(integers, bits_at(at) & magnitude_mask));
  }
  const Key top_key = hn::GetLane(hn::MaxOfLanes(integers, greatest));
  if (top_key >= infinity_key) return false;
  const int top_bin = RealDigits(top_key).bin;

  const Words one = hn::Set(words, 1);
  const Words last_bit = hn::Set(words, 63);
  const Words top = hn::Set(words, static_cast<std::uint64_t>(top_bin));
  Words strays = hn::Zero(words);
  DigitSum below{strays, strays};
  DigitSum middle = below;
  DigitSum above = below;
  for (std::size_t at = 0; at < count; at += hn::Lanes(words)) {
    const Words magnitude = bits_at(at) & magnitude_mask;
    const Words sign = hn::Zero(words) - hn::ShiftRight<63>(bits_at(at));
    const Words exponent = hn::ShiftRight<52>(magnitude);
    const Words place = hn::IfThenZeroElse(exponent == hn::Zero(words), exponent - one);
    const Words mantissa = magnitude - hn::ShiftLeft<52>(place);
    const Words low = mantissa << (place & last_bit);
    const Words high = hn::ShiftRight<1>(mantissa) >> hn::AndNot(place, last_bit);
    const Words bin = hn::ShiftRight<6>(place);
    const auto is_top = bin == top;
    strays |= hn::IfThenZeroElse(hn::Or(is_top, bin + one == top), magnitude);
    below.add(hn::IfThenZeroElse(is_top, low), sign);
    middle.add(hn::IfThenElse(is_top, low, high), sign);
    above.add(hn::IfThenElseZero(is_top, high), sign);
  }
  if (!hn::AllTrue(words, strays == hn::Zero(words))) return false;
  sum.add_to_bin(top_bin + 1, above.total());
  sum.add_to_bin(top_bin, middle.total());
  sum.add_to_bin(top_bin - 1, below.total());
  return true;
}

}  // namespace oarlock::table::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::table {
namespace {

HWY_EXPORT(add_digits);

void add_reals(const PieceView& piece, Rows rows, RealSum& sum) {
  // A vector of AVX-512.
  constexpr std::size_t padding = 8;
  std::array<double, most_total_rows + padding> values;
  piece.read_reals(rows, values.data());
  std::fill_n(&values[rows.size()], padding, 0);
  if (HWY_DYNAMIC_DISPATCH(add_digits)(values.data(), rows.size(), sum)) return;
  for (const double value : std::span(values).first(rows.size()))
    sum += key_of_real(value);
}

/// Calls `visit` with the rows' codes, of their own type, unless all codes are 0.
template <class Visit>
void with_chosen_codes(const PieceView& piece, Rows rows, const Visit& visit) {
  piece.with_codes([&]<class Code>(const Code* codes) {
    if (are_consecutive(rows)) return visit(std::span(codes + rows.front(), rows.size()));
    std::array<Code, most_total_rows> chosen;
    std::ranges::transform(rows, chosen.begin(), [&](std::size_t row) { return codes[row]; });
    visit(std::span<const Code>(chosen.data(), rows.size()));
  });
}

Int128 sum_of_keys(const PieceView& piece, Rows rows) {
  Int128 sum = Int128{piece.base} * std::ssize(rows);
  with_chosen_codes(piece, rows, [&]<class Code>(std::span<const Code> codes) {
    using Sum = std::conditional_t<sizeof(Code) == 8, Int128, std::uint64_t>;
    sum += std::accumulate(codes.begin(), codes.end(), Sum{0});
  });
  return sum * piece.factor;
}

std::uint64_t extreme_code(const PieceView& piece, Rows rows, bool wants_least) {
  std::uint64_t extreme = 0;
  with_chosen_codes(piece, rows, [&]<class Code>(std::span<const Code> codes) {
    Code least = codes[0];
    Code greatest = codes[0];
    for (const Code code : codes) {
      least = std::min(least, code);
      greatest = std::max(greatest, code);
    }
    extreme = wants_least ? least : greatest;
  });
  return extreme;
}

}  // namespace

void add_to_total(const Query& query, std::size_t aggregate, const PieceView& piece, Rows rows,
                  States& states) {
  if (rows.empty()) return;
  const Aggregate& wanted = query.aggregates[aggregate];
  Tally& tally = states.of(aggregate)[0];
  const std::uint64_t count = tally.count + rows.size();
  if (wanted.function >= Function::min) {
    const bool wants_least = wanted.function == Function::min;
    const std::uint64_t code = extreme_code(piece, rows, wants_least);
    if (piece.coding == Coding::word) {
      states.offer_text(tally, piece.word(code), wants_least);
    } else {
      tally.offer(piece.key_of(code), wants_least);
    }
  } else if (wanted.function >= Function::sum) {
    if (query.columns[wanted.column].kind == Kind::real) {
      add_reals(piece, rows, states.of<RealTally>(aggregate)[0].sum);
    } else {
      states.of<ExactTally>(aggregate)[0].sum += sum_of_keys(piece, rows);
    }
  }
  tally.count = count;
}

}  // namespace oarlock::table
#endif
