// Every spelling is a bit of a set, in order of preference.
#include "formats/text/spelling.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "formats/input/encoding.hpp"

namespace oarlock::formats {
namespace {

/// Three kinds of number with a point, and the same with a comma; booleans; times; and five kinds
/// of date with the day first, and the same with the month.
constexpr std::uint32_t with_point = 0b111;
constexpr std::uint32_t with_comma = 0b111 << 3;
constexpr std::uint32_t real_spellings = 0b100'100;
constexpr std::uint32_t with_day_first = 0b11111 << 8;
constexpr std::uint32_t with_month_first = 0b11111 << 13;
constexpr std::uint32_t all_spellings = (1 << 18) - 1;

std::optional<std::int64_t> parse_boolean(std::string_view cell) {
  if (cell.size() > 5) return std::nullopt;
  const std::string word = lower_case(cell);
  return word == "true" ? std::optional(1) : word == "false" ? std::optional(0) : std::nullopt;
}

/// A postcode or an id, whose zeros or last digits a number would lose.
bool is_code(std::string_view cell, Kind kind) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  if (cell.size() > 1 && cell[0] == '0' && cell[1] >= '0' && cell[1] <= '9') return true;
  return kind == Kind::real && cell.size() > 15 &&
         cell.find_first_not_of("0123456789") == cell.npos;
}

std::optional<std::int64_t> count_ticks(const DateTime& moment, const Spelling& spelling) {
  if (moment.has_zone != spelling.has_zone ||
      moment.days.has_value() == (spelling.kind == Kind::time)) {
    return std::nullopt;
  }
  if (spelling.kind == Kind::date) return moment.nanoseconds ? std::nullopt : moment.days;
  const std::int64_t tick = spelling.scale == 9 ? 1 : 1000;
  const std::int64_t nanoseconds = moment.nanoseconds.value_or(0);
  std::int64_t ticks = 0;
  if (nanoseconds % tick != 0 ||
      __builtin_mul_overflow(moment.days.value_or(0), 86'400'000'000'000 / tick, &ticks) ||
      __builtin_add_overflow(ticks, nanoseconds / tick, &ticks)) {
    return std::nullopt;
  }
  return ticks;
}

}  // namespace

bool is_missing(std::string_view cell) {
  constexpr auto words = std::to_array<std::string_view>(
      {"", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N", "-"});
  return cell.size() <= 4 && std::ranges::count(words, cell) > 0;
}

bool is_error_cell(std::string_view cell) {
  constexpr auto errors =
      std::to_array<std::string_view>({"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!",
                                       "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"});
  return cell.starts_with('#') && std::ranges::count(errors, cell) > 0;
}

Content content_of(std::string_view cell) {
  if (is_missing(cell)) return Content::missing;
  if (is_number(cell)) return Content::number;
  if (parse_moment(cell, DateOrder::day_first) || parse_moment(cell, DateOrder::month_always)) {
    return Content::moment;
  }
  return parse_boolean(cell) ? Content::boolean : Content::word;
}

std::optional<std::int64_t> Spelling::parse(std::string_view cell) const {
  if (kind == Kind::text) return std::nullopt;
  if (kind == Kind::boolean) return parse_boolean(cell);
  if (kind >= Kind::date) {
    if (is_plain && cell.find('-') != 4) return std::nullopt;
    const auto moment = parse_moment(cell, order.value_or(DateOrder::day_first));
    return moment && (order || !moment->needs_order) ? count_ticks(*moment, *this) : std::nullopt;
  }
  if (is_plain && (!is_ascii(cell) || cell.find_first_of(", '") != cell.npos)) return std::nullopt;
  if (!takes_codes && is_code(cell, kind)) return std::nullopt;
  if (kind == Kind::real) {
    auto value = parse_number(cell, decimal);
    if (!value && takes_either_mark && !parse_number(cell, {decimal.mark, true})) {
      value = parse_number(cell, {decimal.mark == '.' ? ',' : '.'});
    }
    return value ? std::optional(std::bit_cast<std::int64_t>(*value)) : std::nullopt;
  }
  if (!takes_plus && cell.starts_with('+')) return std::nullopt;
  if (kind == Kind::integer) return parse_whole<std::int64_t>(cell, decimal);
  const auto value = parse_whole<std::uint64_t>(cell, decimal);
  return value ? std::optional(static_cast<std::int64_t>(*value)) : std::nullopt;
}

Field Spelling::field(std::string name) const {
  constexpr auto types = std::to_array<std::string_view>(
      {"bool", "int64", "uint64", "", "double", "date32[day]", "time64[us]", "", "string"});
  const std::string type =
      kind == Kind::timestamp
          ? fmt::format("timestamp[{}{}]", scale == 9 ? "ns" : "us", has_zone ? ", tz=UTC" : "")
          : std::string(types.at(static_cast<std::size_t>(kind)));
  return {std::move(name), kind, scale, type};
}

Survey::Survey(const TableOptions& options, bool must_be_real, bool is_plain)
    : set_(must_be_real ? real_spellings : all_spellings),
      options_(&options),
      must_be_real_(must_be_real),
      is_plain_(is_plain) {
  if (is_plain) set_ &= ~(with_comma | with_month_first);
  if (options.decimal) set_ &= ~(options.decimal == '.' ? with_comma : with_point);
  if (options.day_first) set_ &= ~(*options.day_first ? with_month_first : with_day_first);
}

Spelling Survey::spelling(unsigned index) const {
  if (index < 6) {
    return {.kind = std::array{Kind::integer, Kind::natural, Kind::real}[index % 3],
            .decimal = {index < 3 ? '.' : ',', true},
            .takes_codes = must_be_real_,
            .takes_plus = true,
            .is_plain = is_plain_};
  }
  if (index == 6) return {Kind::boolean};
  if (index == 7) return {.kind = Kind::time, .scale = 6};
  const unsigned form = (index - 8) % 5;
  const DateOrder month = options_->day_first ? DateOrder::month_always : DateOrder::month_first;
  return {.kind = form == 0 ? Kind::date : Kind::timestamp,
          .is_plain = is_plain_,
          .order = index < 13 ? DateOrder::day_first : month,
          .scale = std::array{0, 6, 9, 6, 9}[form],
          .has_zone = form >= 3};
}

void Survey::add(std::string_view cell, bool is_text) {
  is_empty_ = is_empty_ && cell.empty();
  if (set_ == 0 || (is_missing(cell) && (!is_text || cell.empty()))) return;
  Set fits = 0;
  if (cell.size() <= 15 && !is_text && parse_plain_integer(cell)) {
    // A natural number has no sign.
    fits = set_ & (cell[0] == '-' ? 0b101'101 : 0b111'111);
  } else if (const auto moment = (set_ & 0xff) == 0 && !is_text && !is_plain_
                                     ? parse_moment(cell, *spelling(std::countr_zero(set_)).order)
                                     : std::nullopt;
             moment && !moment->needs_order) {
    // One reading serves all the spellings of a date.
    for (Set rest = set_; rest != 0; rest &= rest - 1) {
      const auto index = static_cast<unsigned>(std::countr_zero(rest));
      if (count_ticks(*moment, spelling(index))) fits |= 1U << index;
    }
  } else if (!is_text || must_be_real_) {
    for (Set rest = set_; rest != 0; rest &= rest - 1) {
      const auto index = static_cast<unsigned>(std::countr_zero(rest));
      if (spelling(index).parse(cell)) fits |= 1U << index;
    }
    const auto differ = [&](Set one, Set other) {
      const auto read = [&](Set among) {
        return spelling(static_cast<unsigned>(std::countr_zero(fits & among))).parse(cell);
      };
      return (fits & one) != 0 && (fits & other) != 0 && read(one) != read(other);
    };
    if (doubtful_.empty() &&
        (differ(with_point, with_comma) || differ(with_day_first, with_month_first))) {
      doubtful_ = cell;
    }
    has_comma_ = has_comma_ || cell.find(',') != cell.npos;
  }
  if (fits == 0 && must_be_real_) return;
  are_addresses_ = are_addresses_ && std::ranges::count(cell, '.') == 3 && !has_comma_;
  has_plus_ = has_plus_ || cell[0] == '+';
  has_minus_ = has_minus_ || cell[0] == '-';
  if (fits == 0) misfit_ = cell;
  if (fits != 0 && !has_values()) first_value_ = cell;
  set_ = fits;
}

void Survey::merge(const Survey& later) {
  is_empty_ = is_empty_ && later.is_empty_;
  if (set_ == 0) return;
  set_ &= later.set_;
  if (set_ == 0) misfit_ = later.set_ == 0 ? later.misfit_ : later.first_value_;
  has_comma_ = has_comma_ || later.has_comma_;
  are_addresses_ = are_addresses_ && later.are_addresses_;
  has_plus_ = has_plus_ || later.has_plus_;
  has_minus_ = has_minus_ || later.has_minus_;
  if (!has_values()) first_value_ = later.first_value_;
  if (doubtful_.empty()) doubtful_ = later.doubtful_;
}

Survey::Set Survey::fitting() const {
  if (must_be_real_) return set_;
  // `+440` is more likely a telephone's prefix, and `10.100.200.101` an address, than a number.
  const bool has_prefixes = has_plus_ && !has_minus_ && (set_ & 1U) != 0;
  const bool has_addresses = are_addresses_ && (set_ & with_comma) != 0 && !options_->decimal;
  return !has_values() || has_prefixes || has_addresses ? 0 : set_;
}

Survey::Choice Survey::choose(Set shown, char separator) const {
  const Set fits = fitting();
  if (fits == 0) return {};
  const bool is_number = (fits & (with_point | with_comma)) != 0;
  const Set first = fits & (is_number ? with_point : ~with_month_first);
  const Set second = fits & ~first;
  const auto choice_of = [&](Set among, bool is_certain) {
    Spelling chosen = spelling(static_cast<unsigned>(std::countr_zero(among)));
    chosen.decimal.is_certain = is_certain;
    if (!is_certain) chosen.order.reset();
    chosen.takes_plus = has_minus_;
    return Choice{chosen};
  };
  if (first == 0 || second == 0) return choice_of(fits, true);

  const bool shows_first = (shown & first) != 0;
  const bool shows_second = (shown & second) != 0;
  // Except between semicolons, another column's "1,2" may be a list, and cannot make thousands
  // of 1.250.
  const bool is_weak = is_number && shows_second && separator != ';' && !has_comma_;
  if (shows_first != shows_second && !(is_weak && !doubtful_.empty())) {
    return choice_of(shows_first || is_weak ? first : second, !is_weak);
  }
  const bool implies_comma = is_number && separator == ';';
  Choice choice = choice_of(implies_comma ? second : first, false);
  choice.spelling.takes_either_mark = must_be_real_ && doubtful_.empty();
  const bool is_english = is_number && !implies_comma && !shows_second && !has_comma_;
  if (!doubtful_.empty() && !is_english) {
    choice.doubtful_cell = doubtful_;
    choice.flags = is_number ? "--decimal comma or --decimal point" : "--dates dmy or --dates mdy";
  }
  return choice;
}

std::vector<Survey::Choice> Survey::choose(std::span<const Survey> surveys, char separator) {
  Set shown = 0;
  for (const Survey& survey : surveys) {
    const Set fits = survey.fitting();
    for (const Set choice : {with_point, with_comma, with_day_first, with_month_first}) {
      if (fits != 0 && (fits & ~choice) == 0) shown |= choice;
    }
  }
  std::vector<Choice> choices;
  choices.reserve(surveys.size());
  for (const Survey& survey : surveys) {
    choices.push_back(survey.choose(shown, separator));
  }
  return choices;
}

}  // namespace oarlock::formats
