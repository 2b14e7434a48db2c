// Checks that the ranks which a launcher has joined into one world were all given one command.
#pragma once

#include "driver/job/own_job.hpp"
#include "oarlock/world.hpp"

namespace oarlock::driver {

/// Collective. Throws InputError on every rank if their commands or their files differ.
void check_same_command(const WorkloadCall& call, World& world);

}  // namespace oarlock::driver
