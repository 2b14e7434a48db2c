// The driver's commands. Each takes the flags of the program's, as a character vector with names.
#include "calls.hpp"
#include "driver/in_process.hpp"
#include "driver/options/options.hpp"
#include "frame_table.hpp"

namespace oarlock::r {
namespace {

cpp11::sexp run_command(SEXP command, SEXP inputs, SEXP given) {
  const std::vector<std::string> words = bytes_in(command);
  const formats::Inputs files = bytes_in(inputs);
  driver::refuse_uris(files);
  driver::Keywords flags = keywords_in(given);
  driver::JobOptions job;
  add_share_options(flags, job);
  Json report;
  run_heard(job.quiet, [&](const Console::Listener& listener) {
    job.in_process = listener;
    report = driver::run_command(words, files, flags, job);
  });
  return to_r(report);
}

/// `vertices` may be NULL.
cpp11::sexp import_frames(SEXP edges, SEXP vertices, SEXP dataset, SEXP given) {
  const graph::OpenTable edge_table = table_of_frame(edges, "the edges");
  const graph::OpenTable vertex_table =
      vertices == R_NilValue ? nullptr : table_of_frame(vertices, "the vertices");
  const std::string path = text_in(dataset);
  driver::Keywords flags = keywords_in(given);
  driver::JobOptions job;
  add_share_options(flags, job);
  run_heard(job.quiet, [&](const Console::Listener& listener) {
    Console console(listener);
    driver::import_tables(edge_table, vertex_table, flags, path, job.whole_share(), console);
  });
  return {};
}

struct HeldFolder final : Held {
  explicit HeldFolder(const std::string& name) : folder(name) {}
  driver::TemporaryFolder folder;
};

/// Returns a path, which lasts as long as its attribute.
cpp11::sexp temporary_folder(SEXP name) {
  auto held = std::make_unique<HeldFolder>(text_in(name));
  cpp11::sexp path = native_texts({held->folder.path()});
  path.attr("held") = hold(std::move(held));
  return path;
}

cpp11::sexp registry() {
  return to_r(driver::describe_algorithms());
}

}  // namespace

void add_command_routines(Routines& routines) {
  routines.insert(routines.end(),
                  {routine<run_command>("run_command"), routine<import_frames>("import_frames"),
                   routine<temporary_folder>("temporary_folder"), routine<registry>("registry")});
}

}  // namespace oarlock::r
