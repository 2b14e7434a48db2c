// The one use of CLI11.
#include "cli/command.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "base/error.hpp"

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
  return {*command, *tail_};
}

Command Command::under(const char* heading) const {
  Command same = *this;
  same.heading_ = heading;
  return same;
}

void Command::argument(const std::string& name, std::string& value, const std::string& help) {
  app_->add_option(name, value, help)->required()->type_name("");
}

void Command::argument(const std::string& name, std::optional<std::string>& value,
                       const std::string& help) {
  app_->add_option_function<std::string>(
          name, [&value](const auto& given) { value = given; }, help)
      ->type_name("");
}

void Command::argument(const std::string& name, std::vector<std::string>& values,
                       const std::string& help) {
  app_->add_option(name, values, help)->required()->type_name("");
}

void Command::flag(const std::string& names, bool& value, const std::string& help) {
  app_->add_flag(names, value, help)->group(heading_for(help));
}

void Command::flag(const std::string& names, const std::function<void()>& given,
                   const std::string& help) {
  app_->add_flag_callback(names, given, help)->group(heading_for(help));
}

void Command::negative_flag(const std::string& names, bool& value, const std::string& help) {
  app_->add_flag_callback(names, [&value] { value = false; }, help)->group(heading_for(help));
}

void Command::option(const std::string& names, const std::string& placeholder, const Parser& parse,
                     const std::string& help) {
  app_->add_option_function<std::string>(names, naming(names, parse), help)
      ->type_name(placeholder)
      ->group(heading_for(help));
}

void Command::each(const std::string& names, const std::string& placeholder, const Parser& parse,
                   const std::string& help) {
  option(names, placeholder, parse, help);
  app_->get_option(names.substr(names.rfind("--")))->trigger_on_parse();
}

void Command::takes_program() {
  app_->prefix_command();
  app_->description(app_->get_description() + ": [OPTIONS] -- PROGRAM [ARGS...]");
}

std::vector<std::string> Command::program() const {
  std::vector<std::string> words = app_->remaining();
  const std::string help = fmt::format("see 'oarlock {} --help'", app_->get_name());
  if (!words.empty() && words[0].starts_with('-')) {
    throw_input_error("{} is not an option; {}", quote(words[0]), help);
  }
  // After a program that was named without it, `--` is that program's own.
  const bool skips_mark = words.empty() && !tail_->empty();
  words.insert(words.end(), tail_->begin() + (skips_mark ? 1 : 0), tail_->end());
  if (words.empty()) throw_input_error("name a program after --; {}", help);
  return words;
}

Outline Command::outline() const {
  Outline outline{app_->get_name()};
  for (CLI::App* command : app_->get_subcommands({})) {
    outline.subcommands.push_back(Command(*command, *tail_).outline());
  }
  for (const CLI::Option* known : app_->get_options()) {
    if (known->get_lnames().empty() || known->get_group().empty()) continue;
    Outline::Option& option = outline.options.emplace_back();
    for (const std::string& name : known->get_lnames())
      option.names.push_back("--" + name);
    for (const std::string& name : known->get_snames())
      option.names.push_back("-" + name);
    option.takes_value = known->get_items_expected_max() > 0;
    if (const std::string value = known->get_type_name(); value.find('|') != value.npos)
      option.choices = CLI::detail::split(value, '|');
  }
  return outline;
}

void Command::action(std::function<void()> run) {
  app_->final_callback(std::move(run));
}

std::string take_dataset(std::vector<std::string>& words) {
  if (words.size() < 2)
    throw InputError("name the DATASET to write after the inputs, such as out.oar");
  std::string dataset = std::move(words.back());
  words.pop_back();
  return dataset;
}

void run_command_line(int argc, char** argv, const std::string& version,
                      const std::function<void(Command)>& declare) {
  CLI::App program("Runs native parallel jobs on data larger than memory.", "oarlock");
  program.set_version_flag("--version", "oarlock " + version);
  program.footer("Example:\n  oarlock graph pagerank links.tsv.gz -n 2 --memory 1G");
  std::vector<std::string> tail;
  declare(Command(program, tail));
  // A program's arguments never meet the parser, which gives some words a meaning of its own.
  const auto commands = program.get_subcommands([&](const CLI::App* command) {
    return argc > 1 && command->get_name() == argv[1] && command->get_prefix_command();
  });
  if (!commands.empty())
    tail.assign(std::find(argv, argv + argc, std::string_view("--")), argv + argc);
  try {
    program.parse(argc - static_cast<int>(tail.size()), argv);
  } catch (const CLI::Success& request) {
    program.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto [command, words] = chosen_command(program);
    if (command->get_require_subcommand_min() > 0) throw_missing_subcommand(*command, words);
    throw_input_error("{}; see '{} --help'", printable(error.what()), words);
  }
}

}  // namespace oarlock::cli
