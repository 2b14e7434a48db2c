// Seals manifests and recognises array files.
#include "store/manifest.hpp"

#include "base/file.hpp"
#include "store/checksum.hpp"

namespace oarlock::store {
namespace {

std::string checksum_of(const Json& content) {
  return fmt::format("{:08x}", crc32c(bytes_of(content.dump())));
}

}  // namespace

std::string seal_manifest(Json manifest) {
  manifest.set("checksum", checksum_of(manifest));
  return manifest.dump(true) + '\n';
}

bool is_sealed(const Json& manifest) {
  Json::Object content = manifest.as_object();
  std::erase_if(content, [](const auto& member) { return member.first == "checksum"; });
  return manifest.at("checksum").as_string() == checksum_of(content);
}

std::optional<std::string> generation_of(const std::filesystem::path& file) {
  if (file.extension() != ".npy") return std::nullopt;
  std::filesystem::path stem = file.stem();
  if (stem.extension() == ".crc") stem = stem.stem();
  const std::string suffix = stem.extension();
  if (suffix.size() != 17 || suffix.find_first_not_of("0123456789abcdef", 1) != std::string::npos) {
    return std::nullopt;
  }
  return suffix.substr(1);
}

}  // namespace oarlock::store
