// Lets a test match the text of the error that a call throws.
#pragma once

#include <string>

#include "oarlock/error.hpp"

namespace oarlock::test {

/// The message of the `Thrown` that `call` throws, or "no error".
template <class Thrown = Error, class Call>
std::string error_of(const Call& call) {
  try {
    call();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace oarlock::test
