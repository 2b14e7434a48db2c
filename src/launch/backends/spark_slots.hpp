// Slots that are the tasks of one barrier stage.
#pragma once

#include <memory>

#include "launch/gang/slots.hpp"
#include "launch/jobs/journal.hpp"
#include "launch/process/event_loop.hpp"

namespace oarlock::launch {

/// Uses the driver that started this process, if one did, and otherwise submits its own.
std::unique_ptr<Slots> open_spark_slots(const Job& job, EventLoop& loop, Journal& journal,
                                        const machine::System& system);

}  // namespace oarlock::launch
