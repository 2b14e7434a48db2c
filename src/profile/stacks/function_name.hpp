// Turns a symbol into the name that its author would recognise.
#pragma once

#include <string>

namespace oarlock::profile {

/// Without types and template arguments. Whatever wraps a lambda, as loop libraries do, is named
/// for the function in which that was written.
std::string function_name(const std::string& symbol);

}  // namespace oarlock::profile
