// What the reader and the writer of a dataset agree on: file names and the manifest's seal.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace oarlock::store {

inline constexpr std::string_view manifest_name = "manifest.json";
inline constexpr std::string_view manifest_format = "oarlock";

/// The text of `manifest` with a last key, `checksum`, that covers the others.
std::string seal_manifest(Json manifest);

/// Whether the checksum of a parsed manifest holds. White space does not matter.
bool is_sealed(const Json& manifest);

/// The generation in a name such as `out_targets.0123456789abcdef.npy`; nothing for other names.
std::optional<std::string> generation_of(const std::filesystem::path& file);

}  // namespace oarlock::store
