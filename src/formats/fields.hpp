// Splits a line of delimited text into fields.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oarlock::formats {

/// As a separator, this stands for any run of spaces and tabs.
inline constexpr char blanks = ' ';

/// The separator that a flag's value names: one character, "tab" or "space". Throws InputError.
char parse_separator(std::string_view text);

/// `commas`, `tabs` or `':'`.
std::string describe_separator(char separator);

/// `text` without the blanks around it, no-break spaces among them.
std::string_view trim_field(std::string_view text);

/// Walks the fields of one line after another. A field loses the blanks around it. One in double
/// quotes keeps its blanks and separators, and holds a quote as `""` or, as Spark writes it, `\"`.
class FieldCursor {
 public:
  explicit FieldCursor(char separator) : separator_(separator) {}

  void start(std::string_view line);

  /// The next field, valid until the next start(); nothing after the last.
  std::optional<std::string_view> next();

  /// The fields ended early, at a quote that is not closed just before a separator or the end.
  bool bad_quote() const { return bad_quote_; }

 private:
  bool is_padding(char letter) const;
  void skip_padding();
  bool ends_field(std::string_view rest) const;
  std::optional<std::string_view> take_quoted(bool backslashes);
  void pass_separator();

  char separator_;
  std::string_view rest_;
  bool ended_ = true;
  bool bad_quote_ = false;
  std::string unescaped_;
};

/// The first `most` fields of `line`, as far as its quotes are sound, so there may be none.
std::vector<std::string> split_fields(std::string_view line, char separator,
                                      std::size_t most = 4096);

}  // namespace oarlock::formats
