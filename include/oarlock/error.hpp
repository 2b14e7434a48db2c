// The exceptions that Oarlock throws.
#pragma once

#include <stdexcept>

namespace oarlock {

/// A job failed: a read error, a full disk, a lost rank. what() names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The arguments or the data are at fault, so trying again unchanged will not help.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace oarlock
