// Declares commands and their flags. It keeps CLI11, which is slow to compile, in one file.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "driver/options/option_list.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own name.
class App;
}

namespace oarlock::cli {

/// What --help shows of a command, as data.
struct Outline {
  struct Option {
    /// With their dashes.
    std::vector<std::string> names;
    bool takes_value = false;
    /// Empty unless the value is one of a few words.
    std::vector<std::string> choices;
  };

  std::string name;
  std::vector<Outline> subcommands;
  std::vector<Option> options;
};

/// A handle on one command. Variables bound to its flags must live until the program ends, so a
/// command keeps them in a shared struct that its action captures.
class Command final : public driver::OptionList {
 public:
  /// `tail` is the words from the `--` before a program on.
  Command(CLI::App& app, const std::vector<std::string>& tail) : app_(&app), tail_(&tail) {}

  /// The same command, whose further flags stand under `heading` in --help.
  Command under(const char* heading) const;

  /// `example` is a whole command line, shown by --help.
  Command subcommand(const std::string& name, const std::string& summary,
                     const std::string& example);

  void argument(const std::string& name, std::string& value, const std::string& help);
  void argument(const std::string& name, std::optional<std::string>& value,
                const std::string& help);
  /// One or more words.
  void argument(const std::string& name, std::vector<std::string>& values, const std::string& help);
  void flag(const std::string& names, bool& value, const std::string& help) override;
  void flag(const std::string& names, const std::function<void()>& given, const std::string& help);
  /// One that clears `value`.
  void negative_flag(const std::string& names, bool& value, const std::string& help);

  void option(const std::string& names, const std::string& placeholder, const Parser& parse,
              const std::string& help) override;
  void each(const std::string& names, const std::string& placeholder, const Parser& parse,
            const std::string& help) override;

  /// Lets the flags be followed by a program and its arguments, which program() gives unchanged.
  void takes_program();
  std::vector<std::string> program() const;

  Outline outline() const;

  /// What the command does once its flags are read. It reports failure by throwing.
  void action(std::function<void()> run);

 private:
  const char* heading_for(const std::string& help) const { return help == hidden ? "" : heading_; }

  CLI::App* app_;
  const std::vector<std::string>* tail_;
  const char* heading_ = "Options";
};

/// Removes and returns the last of the words `INPUT... DATASET`.
std::string take_dataset(std::vector<std::string>& words);

/// Reads the command line into the commands that `declare` adds, and runs the chosen one. Bad usage
/// is an InputError.
void run_command_line(int argc, char** argv, const std::string& version,
                      const std::function<void(Command)>& declare);

}  // namespace oarlock::cli
