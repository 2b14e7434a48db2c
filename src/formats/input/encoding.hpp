// Turns text into UTF-8, with ICU.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "formats/input/byte_source.hpp"

namespace oarlock::formats {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// The text of `source` without its byte-order mark. Unless the `encoding` is given, ICU tells it.
/// Where ICU cannot, the bytes pass unchanged, and whoever uses them asks is_utf8(): an accent in a
/// comment then does no harm. `name` is for errors.
std::unique_ptr<Lookahead> decode_text(std::unique_ptr<Lookahead> source, const std::string& name,
                                       const std::optional<std::string>& encoding);

/// The same for text that starts at a cut, after bytes that needed no decoding. It throws BadCut
/// where these do.
std::unique_ptr<Lookahead> decode_cut_text(std::unique_ptr<Lookahead> source);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

}  // namespace oarlock::formats
