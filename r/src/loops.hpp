// How many threads this R process should use.
#pragma once

namespace oarlock::r {

/// Whether it was forked, or started by `parallel` or `future`, and so has siblings.
bool is_worker();

}  // namespace oarlock::r
