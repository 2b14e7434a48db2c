// The failure that carries an exit code.
#pragma once

#include <string>

#include "oarlock/error.hpp"

namespace oarlock::driver {

/// Ends the program with a code that its kind of error does not imply.
struct ExitWith : Error {
  ExitWith(int exit_code, const std::string& message) : Error(message), code(exit_code) {}
  int code;
};

}  // namespace oarlock::driver
