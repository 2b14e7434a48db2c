// Structs in files that a job leaves, which a later release may be the one to read.
#pragma once

#include <filesystem>

#include "base/error.hpp"
#include "base/files/file.hpp"
#include "base/json/json_fields.hpp"

namespace oarlock::launch {

inline constexpr std::uint64_t stored_version = 1;

template <class T>
std::string stored_text(const T& value) {
  return to_json(value, Strings::bytes).set("version", stored_version).dump();
}

/// A file without a version has the first.
template <class T>
T read_stored(const std::filesystem::path& file) {
  const Json json = Json::parse(read_text(file));
  if (const Json* version = json.find("version");
      version && version->as_unsigned() > stored_version) {
    throw_input_error("{} has version {}, which needs a later Oarlock", file.string(),
                      version->as_unsigned());
  }
  return from_json<T>(json, Strings::bytes);
}

}  // namespace oarlock::launch
