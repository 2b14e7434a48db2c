// Work that may fail on some ranks only.
#pragma once

#include "base/function_ref.hpp"
#include "oarlock/world.hpp"

namespace oarlock::ranks {

/// Collective. Runs `work`, which must not use the world. If that throws on any rank, so does this
/// on all of them: a rank's own exception, or else the message of the lowest rank that failed.
void fail_together(World& world, FunctionRef<void()> work);

}  // namespace oarlock::ranks
