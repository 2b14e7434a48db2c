// Tells text from other files, and turns wide Unicode into UTF-8.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/byte_source.hpp"

namespace oarlock::formats {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// The text of `source` without its byte-order mark. UTF-16 and UTF-32 become UTF-8; the bytes of
/// any other text pass unchanged. What is not text is an InputError that says what `name` is and
/// how to convert it.
std::unique_ptr<Lookahead> decode_text(std::unique_ptr<Lookahead> source, const std::string& name);

}  // namespace oarlock::formats
