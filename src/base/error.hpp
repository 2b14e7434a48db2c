// Throws Oarlock's exceptions with formatted messages.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

#include "oarlock/error.hpp"

namespace oarlock {

template <class... Args>
[[noreturn]] void throw_error(fmt::format_string<Args...> text, Args&&... args) {
  throw Error(fmt::format(text, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void throw_input_error(fmt::format_string<Args...> text, Args&&... args) {
  throw InputError(fmt::format(text, std::forward<Args>(args)...));
}

/// Throws "cannot ACTION SUBJECT: REASON": an InputError where `code` blames the path that the user
/// gave (missing, forbidden, a folder), and an Error otherwise.
[[noreturn]] void throw_system_error(std::string_view action, const std::string& subject,
                                     int code = errno);

/// A user's text made safe for a terminal: control characters and bytes that are not UTF-8 become
/// escapes.
std::string printable(std::string_view text);

/// printable(), shortened and in quotes, for an error message.
std::string quote(std::string_view text);

}  // namespace oarlock
