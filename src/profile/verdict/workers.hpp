// Tells a rank's workers from its helper threads, and so how many CPUs it means to use.
#pragma once

#include "profile/measurements.hpp"

namespace oarlock::profile {

/// The threads among which the rank divides its work, the busiest first.
std::vector<const Worker*> workers_of(const RankProfile& rank, double interval_seconds);

/// The most of them that live at one time.
unsigned most_at_once(const std::vector<const Worker*>& workers);

/// Whether twice as many of its threads were seen as lived at one time.
bool renews_threads(const RankProfile& rank);

}  // namespace oarlock::profile
