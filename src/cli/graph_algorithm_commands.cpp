// A command of `oarlock graph` for each algorithm of the registry.
#include <algorithm>
#include <memory>

#include "base/units.hpp"
#include "cli/graph_flags.hpp"
#include "cli/results.hpp"
#include "driver/graph.hpp"

namespace oarlock::cli {
namespace {

/// The algorithm's own, which stand between those of every algorithm.
std::string describe_figures(const Json& report) {
  const Json::Object& all = report.as_object();
  std::string text;
  for (auto at = std::ranges::find(all, "load_seconds", &Json::Object::value_type::first) + 1;
       at->first != "top" && at->first != "bytes_read"; ++at) {
    const auto& [key, value] = *at;
    text += fmt::format("{:<11} {}\n", key,
                        value.dump().starts_with('"') ? printable(value.as_string())
                                                      : format_count(value.as_unsigned()));
  }
  return text;
}

std::string describe(const Json& report) {
  const auto count = [&](std::string_view key) {
    return format_count(report.at(key).as_unsigned());
  };
  const auto time = [&](std::string_view key) {
    return format_seconds(report.at(key).as_double());
  };
  std::string text;
  if (const Json* top = report.find("top")) {
    for (const Json& vertex : top->as_list()) {
      text += fmt::format("{:<#12.6g} {}\n", vertex.as_object().back().second.as_double(),
                          printable(vertex.at("id").as_string()));
    }
    text += '\n';
  }
  text += describe_figures(report);
  if (const std::string& device = report.at("device").as_string(); device != "cpu") {
    text += fmt::format("gpu         {}\n", device);
  }
  text += fmt::format(
      "vertices    {}\nedges       {}\n"
      "time        {} (load {}, in all {})\nread        {}\n",
      count("vertices"), count("edges"), time("seconds"), time("load_seconds"),
      time("wall_seconds"), format_size(report.at("bytes_read").as_unsigned()));
  if (report.at("ranks").as_unsigned() == 1) return text;
  return text + fmt::format("sent        {}\n", format_size(report.at("bytes_sent").as_unsigned()));
}

void add_option(Command command, const AlgorithmOption& option, Arguments& arguments) {
  const std::string flag = "--" + option.name;
  const auto keep = [&option, &arguments](const std::string& text) {
    arguments[option.name] = text;
  };
  if (option.kind == AlgorithmOption::Kind::flag) {
    command.flag(flag, [keep] { keep(""); }, option.help);
  } else if (option.kind == AlgorithmOption::Kind::vertex) {
    command.option(flag, "ID", keep, option.help);
  } else {
    const auto keep_count = [keep, &option](const std::string& text) {
      keep(std::to_string(Command::parse_count(text, 0, option.most)));
    };
    command.option(flag, "N", keep_count, option.help);
  }
}

void add_algorithm(Command graph, const Algorithm& algorithm) {
  const auto flags = std::make_shared<driver::AnalysisRequest>();
  graph::Analysis& analysis = flags->analysis;
  analysis.algorithm = &algorithm;
  Command command =
      graph.subcommand(algorithm.name, algorithm.summary,
                       fmt::format("oarlock graph {} {}", algorithm.name, algorithm.example));
  for (const AlgorithmOption& option : algorithm.options) {
    add_option(command, option, analysis.arguments);
  }
  // A script may give every algorithm the same flags.
  const auto notes = std::make_shared<std::vector<std::string>>();
  for (const char* name : {"source", "iterations"}) {
    if (std::ranges::count(algorithm.options, name, &AlgorithmOption::name) > 0) continue;
    const auto note = [notes, name, &algorithm](const std::string&) {
      notes->push_back(fmt::format("--{} has no effect on {}", name, algorithm.name));
    };
    command.option(fmt::format("--{}", name), "X", note, Command::hidden);
  }
  command.text("-o,--output", "FILE", analysis.output,
               "Write each vertex's id and value: .csv, .parquet, .arrow, or else with tabs; - is "
               "standard output, and FOLDER/ gets a part from each rank");
  command.flag("--force", analysis.force, "Replace an output that Oarlock did not write");
  // For the Python package.
  command.flag("--array", analysis.as_array, Command::hidden);
  // For the ranks of a job.
  command.flag("--parts", analysis.as_parts, Command::hidden);
  add_job_flags(command, flags->job);
  add_input_flags(command, *flags);
  command.action([flags, notes] {
    for (const std::string& note : *notes) {
      Console::standard_error(flags->job.quiet).note(note);
    }
    print_workload(driver::analyse_graph(*flags), flags->job, describe);
  });
}

}  // namespace

void add_graph_algorithm_commands(Command graph) {
  for (const Algorithm& algorithm : algorithms()) {
    add_algorithm(graph, algorithm);
  }
}

}  // namespace oarlock::cli
