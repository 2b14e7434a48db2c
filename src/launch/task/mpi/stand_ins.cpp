// Both find their task through variables that the launcher or the daemon has passed down.
#include "launch/task/mpi/stand_ins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <span>

#include "base/json/json_fields.hpp"
#include "launch/task/mpi/mpi_listener.hpp"
#include "machine/fields.hpp"
#include "machine/mpi.hpp"

namespace oarlock::launch {
namespace {

std::unique_ptr<PeerLink> visit_rank(EventLoop& loop, const machine::System& system, unsigned rank,
                                     Message message) {
  return knock(loop, fmt::format("{}/rank-{}", system.variable("OARLOCK_TASK_SESSION"), rank),
               std::string(system.variable("OARLOCK_TASK_SECRET")), std::move(message));
}

}  // namespace

int stand_in_for_rank() {
  // Slurm sends a user's signal to every process of a step.
  std::signal(SIGUSR1, SIG_IGN);
  std::signal(SIGUSR2, SIG_IGN);
  const auto system = machine::System::current();
  const auto world = machine::announced_world(system);
  if (!world) throw_error("the MPI's launcher gave this process no rank");
  EventLoop loop;
  const auto task = visit_rank(loop, system, world->rank,
                               {"rank", std::to_string(world->rank), pack(system.environment)});

  // MPICH's ranks talk to their daemon over an inherited socket, which the task relays.
  const auto number = machine::leading_number(system.variable("PMI_FD"));
  File daemon(number ? static_cast<int>(*number) : -1, "the MPI's daemon");
  const auto relaying = loop.when_ready([&] { return pollfd{daemon.descriptor(), POLLIN}; },
                                        [&] {
                                          const auto bytes = read_some(daemon.descriptor());
                                          if (bytes) return task->send(all_tasks, {"pmi", *bytes});
                                          daemon = File();
                                        });
  std::optional<int> status;
  task->on_message = [&](const std::string&, const Message& message) {
    if (message[0] == "exit") status = std::stoi(message.at(1));
    if (message[0] == "pmi" && daemon) daemon.write(bytes_of(message.at(1)));
  };
  loop.run_until([&] { return status || task->is_closed(); });
  return status.value_or(1);
}

void pass_on_daemon_command(const std::vector<std::string>& words) {
  const auto host = std::ranges::find_if(words, [](const auto& word) { return word[0] != '-'; });
  if (host == words.end()) throw_error("the MPI's launcher named no host");
  EventLoop loop;
  const auto task =
      visit_rank(loop, machine::System::current(), 0,
                 {"daemon", *host, fmt::to_string(fmt::join(host + 1, words.end(), " "))});
  loop.run_until([&] { return task->is_closed(); });
}

}  // namespace oarlock::launch
