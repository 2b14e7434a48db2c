// oarlock-task: the parts of a job that users do not start themselves. It is a program apart from
// oarlock, since it starts several times for each rank and should load almost nothing.
#include <csignal>
#include <cstdio>

#include "base/error.hpp"
#include "launch/files/files.hpp"
#include "launch/jobs/watcher.hpp"
#include "launch/program/bundle.hpp"
#include "launch/program/classify.hpp"
#include "launch/submit.hpp"
#include "launch/task/mpi/stand_ins.hpp"
#include "launch/task/task.hpp"
#include "profile/measure/task_meter.hpp"
#include "profile/verdict/verdict.hpp"

namespace {

/// Prints the name and the path of each file that must travel with a program, ended by zeros.
void list_pieces(const std::string& program, const char* mpi_choice) {
  oarlock::launch::Job job{.command = {program}, .on = "spark"};
  if (mpi_choice != nullptr) job.mpi_choice = mpi_choice;
  classify(job, oarlock::machine::System::current());
  for (const oarlock::launch::InputPiece& piece : job.program.pieces) {
    std::printf("%s%c%s%c", piece.name.c_str(), 0, piece.source.c_str(), 0);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace oarlock;
  using namespace oarlock::launch;
  std::signal(SIGPIPE, SIG_IGN);
  const std::string role = argc > 1 ? argv[1] : "";
  const std::string operand = argc > 2 ? argv[2] : "";
  if (role == "stand-in") return stand_in_for_rank();
  if (role == "coordinate") return coordinate_submitted(JobFolder(operand), profile::judge);
  if (role == "serve") {
    serve_as_task(operand, profile::open_meter);
  } else if (role == "rsh") {
    pass_on_daemon_command({argv + 2, argv + argc});
  } else if (role == "tether") {
    cancel_unless_released(JobFolder(operand));
  } else if (role == "pieces" && !operand.empty()) {
    list_pieces(operand, argv[3]);
  } else if (role == "bundle" && !operand.empty()) {
    open_local_files([] {})->fetch(
        bundle_runtime(machine::System::current(), {"oarlock", "oarlock-task"}), operand);
  } else if (role != "--version") {
    throw InputError("this program is started by oarlock; see oarlock run --help");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "oarlock-task: error: %s\n", error.what());
  return oarlock::launch::own_failure_code;
}
