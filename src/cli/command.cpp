// The one use of CLI11.
#include "cli/command.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <charconv>

#include "base/error.hpp"
#include "base/units.hpp"

namespace oarlock::cli {
namespace {

/// The innermost command named on the command line, and the words that lead to it.
std::pair<const CLI::App*, std::string> chosen_command(const CLI::App& program) {
  const CLI::App* command = &program;
  std::string words = program.get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    words += " " + command->get_name();
  }
  return {command, words};
}

[[noreturn]] void throw_missing_subcommand(const CLI::App& command, const std::string& words) {
  std::vector<std::string> names;
  for (const CLI::App* known : command.get_subcommands({})) {
    names.push_back(known->get_name());
  }
  const std::vector<std::string> extra = command.remaining();
  throw_input_error("{}'{}' takes one of: {}; see '{} --help'",
                    extra.empty() ? "" : quote(extra.front()) + " is not a command; ", words,
                    fmt::join(names, ", "), words);
}

}  // namespace

Command Command::subcommand(const std::string& name, const std::string& summary,
                            const std::string& example) {
  app_->require_subcommand(1);
  CLI::App* command = app_->add_subcommand(name, summary);
  command->require_subcommand(0);
  command->footer("Example:\n  " + example);
  return Command(*command);
}

void Command::argument(const std::string& name, std::string& value, const std::string& help) {
  app_->add_option(name, value, help)->required()->type_name("");
}

void Command::flag(const std::string& names, bool& value, const std::string& help) {
  app_->add_flag(names, value, help);
}

void Command::option(const std::string& names, const std::string& placeholder, const Parser& parse,
                     const std::string& help) {
  const std::string name = names.substr(names.rfind("--"));
  const Parser named = [name, parse](const std::string& value) {
    try {
      parse(value);
    } catch (const InputError& error) {
      throw_input_error("{}: {}", name, error.what());
    }
  };
  CLI::Option* added = app_->add_option_function<std::string>(names, named, help);
  added->type_name(placeholder);
  if (help == hidden) added->group("");
}

void Command::text(const std::string& names, const std::string& placeholder,
                   std::optional<std::string>& value, const std::string& help) {
  option(names, placeholder, [&value](const std::string& given) { value = given; }, help);
}

void Command::count(const std::string& names, std::optional<std::uint64_t>& value,
                    std::uint64_t least, std::uint64_t most, const std::string& help) {
  const auto parse = [&value, least, most](std::string_view given) {
    std::uint64_t number = 0;
    const auto [end, status] = std::from_chars(given.begin(), given.end(), number);
    if (status != std::errc() || end != given.end() || number < least || number > most) {
      throw_input_error("{} is not a whole number from {} to {}", quote(given), least, most);
    }
    value = number;
  };
  option(names, "N", parse, help);
}

void Command::size(const std::string& names, std::optional<std::uint64_t>& bytes,
                   const std::string& help) {
  option(names, "SIZE", [&bytes](const std::string& given) { bytes = parse_size(given); }, help);
}

void Command::choice(const std::string& names, const std::vector<std::string>& words,
                     const std::function<void(std::size_t)>& chosen, const std::string& help) {
  const auto parse = [words, chosen](const std::string& given) {
    const auto word = std::ranges::find(words, given);
    if (word == words.end()) {
      throw_input_error("{} is not one of: {}", quote(given), fmt::join(words, ", "));
    }
    chosen(static_cast<std::size_t>(word - words.begin()));
  };
  option(names, fmt::format("{}", fmt::join(words, "|")), parse, help);
}

void Command::action(std::function<void()> run) {
  app_->final_callback(std::move(run));
}

void run_command_line(int argc, char** argv, const std::string& version,
                      const std::function<void(Command)>& declare) {
  CLI::App program("Runs native parallel jobs on data larger than memory.", "oarlock");
  program.set_version_flag("--version", "oarlock " + version);
  program.footer("Example:\n  oarlock graph pagerank links.tsv.gz -n 2 --memory 1G");
  declare(Command(program));
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    program.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto [command, words] = chosen_command(program);
    if (command->get_require_subcommand_min() > 0) throw_missing_subcommand(*command, words);
    throw_input_error("{}; see '{} --help'", printable(error.what()), words);
  }
}

}  // namespace oarlock::cli
