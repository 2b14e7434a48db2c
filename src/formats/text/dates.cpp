// A date is three words, each a number or a month's name, of which the year has four digits.
#include "formats/text/dates.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <string>

#include "base/text/text.hpp"

namespace oarlock::formats {
namespace {

class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : rest_(text) {}

  bool is_at_end() const { return rest_.empty(); }

  bool accept(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  struct Word {
    int value = 0;
    /// 0 for a month's name, and for no word.
    int digits = 0;

    bool is_name() const { return digits == 0 && value > 0; }
  };

  Word number(int most_digits) {
    Word word;
    for (; word.digits < most_digits && !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9';
         ++word.digits, rest_.remove_prefix(1)) {
      word.value = word.value * 10 + (rest_[0] - '0');
    }
    return word;
  }

  /// The three words of a date, and the mark after the first.
  std::optional<std::array<Word, 3>> date_words(char& mark) {
    const Word first = number_or_month();
    if (rest_.empty() || std::string_view("-/. ").find(rest_[0]) == rest_.npos) return {};
    mark = rest_[0];
    rest_.remove_prefix(1);
    const Word second = number_or_month();
    if (first.is_name()) accept(",");
    if (!accept({&mark, 1})) return {};
    const Word third = number(4);
    const bool has_name = first.is_name() || second.is_name();
    if (third.digits == 0 || (mark == ' ' && !has_name) || first.value + first.digits == 0)
      return {};
    return std::array{first, second, third};
  }

  std::optional<std::int64_t> days(DateOrder order, bool& needs_order) {
    char mark = 0;
    const auto words = date_words(mark);
    if (!words) return {};
    auto [year, month, day] = *words;
    if (year.digits != 4) {
      std::swap(year, day);
      needs_order = mark != '.' && !day.is_name() && !month.is_name() && day.value != month.value;
      const bool month_first =
          order == DateOrder::month_always || (order == DateOrder::month_first && mark != '.');
      if (day.is_name() || (month_first && !month.is_name())) std::swap(day, month);
    }
    if (year.digits != 4 || month.digits > 2 || day.digits < 1 || day.digits > 2) return {};
    const auto date = std::chrono::year(year.value) / month.value / day.value;
    if (!date.ok()) return {};
    return std::chrono::sys_days(date).time_since_epoch().count();
  }

  std::optional<std::int64_t> clock() {
    Word hour = number(2);
    if (hour.digits == 0 || !accept(":")) return {};
    const Word minute = number(2);
    const bool has_seconds = accept(":");
    const Word second = has_seconds ? number(2) : Word{0, 2};
    Word fraction = has_seconds && accept(".") ? number(9) : Word{0, 9};
    if (minute.digits != 2 || second.digits != 2 || fraction.digits == 0) return {};
    for (; fraction.digits < 9; ++fraction.digits) {
      fraction.value *= 10;
    }
    if (!is_at_end()) {
      const bool is_late = accept(" PM") || accept("PM") || accept(" pm");
      if (is_late || accept(" AM") || accept("AM") || accept(" am")) {
        if (hour.value > 12) return {};
        hour.value = hour.value % 12 + (is_late ? 12 : 0);
      }
    }
    if (hour.value > 23 || minute.value > 59 || second.value > 59) return {};
    return ((hour.value * 60 + minute.value) * 60 + second.value) * second_nanoseconds +
           fraction.value;
  }

  /// How far the zone is ahead of UTC.
  std::optional<std::int64_t> zone() {
    accept(" ");
    const bool is_named = accept("Z") || accept("UTC") || accept("GMT");
    const int sign = accept("+") ? 1 : accept("-") ? -1 : 0;
    if (sign == 0) return is_named ? std::optional(0) : std::nullopt;
    const Word hours = number(2);
    const Word minutes = accept(":") || !is_at_end() ? number(2) : Word{0, 2};
    if (hours.digits != 2 || minutes.digits != 2 || hours.value > 23 || minutes.value > 59)
      return {};
    accept(" UTC");
    return sign * second_nanoseconds * (hours.value * 60 + minutes.value) * 60;
  }

 private:
  static constexpr std::int64_t second_nanoseconds = 1'000'000'000;

  Word number_or_month() {
    constexpr auto months = std::to_array<std::string_view>(
        {"january", "february", "march", "april", "may", "june", "july", "august", "september",
         "october", "november", "december"});
    if (const Word word = number(4); word.digits > 0) return word;
    const std::string name =
        lower_case(rest_.substr(0, std::min<std::size_t>(rest_.find_first_of("-/. "), 10)));
    const auto* const month = std::ranges::find_if(months, [&](std::string_view whole) {
      return name.size() >= 3 && whole.starts_with(name);
    });
    if (month == months.end()) return {};
    rest_.remove_prefix(name.size());
    return {static_cast<int>(month - months.begin()) + 1, 0};
  }

  std::string_view rest_;
};

}  // namespace

std::optional<DateTime> parse_moment(std::string_view text, DateOrder order) {
  DateScanner scanner(text);
  DateTime moment;
  if (text.substr(0, 3).find(':') == text.npos) {
    moment.days = scanner.days(order, moment.needs_order);
    if (!moment.days) return std::nullopt;
    if (scanner.is_at_end()) return moment;
    if (!scanner.accept(" ") && !scanner.accept("T") && !scanner.accept(", ")) return std::nullopt;
  }
  moment.nanoseconds = scanner.clock();
  if (!moment.nanoseconds) return std::nullopt;
  if (scanner.is_at_end()) return moment;
  const auto ahead = scanner.zone();
  if (!ahead || !moment.days || !scanner.is_at_end()) return std::nullopt;
  return DateTime{moment.days, *moment.nanoseconds - *ahead, true, moment.needs_order};
}

bool resembles_date(std::string_view text) {
  // A day of the week may come first.
  const std::size_t space = text.find(' ');
  char mark = 0;
  return DateScanner(text).date_words(mark) ||
         (space != text.npos && DateScanner(text.substr(space + 1)).date_words(mark));
}

}  // namespace oarlock::formats
