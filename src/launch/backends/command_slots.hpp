// Slots that are one command's processes: a single task on this host, or srun's.
#pragma once

#include <memory>

#include "launch/gang/slots.hpp"
#include "launch/jobs/journal.hpp"
#include "launch/process/event_loop.hpp"
#include "launch/process/spawn.hpp"

namespace oarlock::launch {

/// The command that is one task, where paths are shared.
Invocation task_command(const Job& job, const machine::System& system);

std::unique_ptr<Slots> open_command_slots(const Job& job, Invocation command, EventLoop& loop,
                                          Journal& journal, const machine::System& system);

/// What a supervisor must remove if the coordinator dies.
std::vector<std::filesystem::path> leftovers_of(const Job& job);

}  // namespace oarlock::launch
