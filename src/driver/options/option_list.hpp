// Options are declared once, with their parsers and help. Each front takes the declarations in its
// own way: the command line as flags, and Python as keywords.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace oarlock::driver {

class OptionList {
 public:
  /// Throws InputError for a value that it refuses; the flag's name is put before the message.
  using Parser = std::function<void(const std::string&)>;

  /// As an option's help, keeps it out of --help.
  static constexpr const char* hidden = "";

  virtual ~OptionList() = default;

  virtual void flag(const std::string& names, bool& value, const std::string& help) = 0;
  /// `names` is such as "-n,--ranks", and `placeholder` stands for the value in --help.
  virtual void option(const std::string& names, const std::string& placeholder, const Parser& parse,
                      const std::string& help) = 0;
  /// An option that may be repeated.
  virtual void each(const std::string& names, const std::string& placeholder, const Parser& parse,
                    const std::string& help) = 0;

  void text(const std::string& names, const std::string& placeholder,
            std::optional<std::string>& value, const std::string& help);
  template <class Number>
  void count(const std::string& names, Number& value, std::uint64_t least, std::uint64_t most,
             const std::string& help) {
    option(
        names, "N",
        [=, &value](const std::string& given) { value = parse_count(given, least, most); }, help);
  }
  void size(const std::string& names, std::optional<std::uint64_t>& bytes, const std::string& help);
  /// Calls `chosen` with the position of the given word in `words`.
  void choice(const std::string& names, const std::vector<std::string>& words,
              const std::function<void(std::size_t)>& chosen, const std::string& help);

  static std::uint64_t parse_count(std::string_view given, std::uint64_t least, std::uint64_t most);

 protected:
  /// The same, with the option's name before its errors.
  static Parser naming(const std::string& names, const Parser& parse);
};

/// Gives each option its value as it is declared.
class Keywords final : public OptionList {
 public:
  /// Names lack their dashes, and may be repeated. A flag's value is ignored.
  using Given = std::vector<std::pair<std::string, std::string>>;

  explicit Keywords(Given given) : left_(std::move(given)) {}

  void flag(const std::string& names, bool& value, const std::string& help) override;
  void option(const std::string& names, const std::string& placeholder, const Parser& parse,
              const std::string& help) override;
  void each(const std::string& names, const std::string& placeholder, const Parser& parse,
            const std::string& help) override;

  /// Throws InputError for one that no option has taken.
  void finish() const;

 private:
  Given left_;
};

}  // namespace oarlock::driver
