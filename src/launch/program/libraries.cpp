// Asks the loader to list, as ldd does.
#include "launch/program/libraries.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/text/text.hpp"
#include "launch/process/spawn.hpp"
#include "launch/program/elf.hpp"

namespace oarlock::launch {
namespace {

/// From "PROGRAM: LIBRARY: version `NAME' not found (required by FILE)".
std::string explain_version(std::string_view line) {
  const std::string_view rest = line.substr(line.find("version `") + 9);
  const std::string_view version = rest.substr(0, rest.find('\''));
  if (!version.starts_with("GLIBC_")) return "needs a newer library: " + printable(line);
  return fmt::format(
      "needs glibc {}, and this host's is too old; build it on a system as old as the workers, or "
      "link it statically",
      printable(version.substr(6)));
}

}  // namespace

std::string own_loader() {
  return read_elf(machine::System::current().program).value().loader;
}

Libraries find_libraries(const std::filesystem::path& file,
                         const machine::Environment& environment) {
  const auto facts = read_elf(file);
  const bool is_library = file.filename().string().find(".so") != std::string::npos;
  if (!facts || (facts->loader.empty() && !is_library)) return {};
  const std::string loader = facts->loader.empty() ? own_loader() : facts->loader;
  if (access(loader.c_str(), X_OK) != 0) {
    return {.fault = fmt::format("needs the loader {}, which this host lacks", printable(loader))};
  }
  // `--list` would stop at the first missing library. The real path decides what $ORIGIN means.
  Invocation listing{{loader, std::filesystem::canonical(file)}, environment};
  listing.environment["LD_TRACE_LOADED_OBJECTS"] = "1";
  listing.environment.erase("LD_PRELOAD");
  const bool is_glibc = loader.find("musl") == std::string::npos;
  if (!is_glibc) listing.arguments.insert(listing.arguments.begin() + 1, "--list");
  const Finished listed = run_briefly(listing);

  Libraries libraries;
  std::set<std::string>& missing = libraries.missing;
  for (const std::string_view line : split(listed.output, '\n')) {
    const std::size_t arrow = line.find(" => ");
    if (line.find(": version `") != line.npos && libraries.fault.empty()) {
      libraries.fault = explain_version(line);
    } else if (arrow != line.npos) {
      const std::string name(trim(line.substr(0, arrow)));
      const std::string_view target = line.substr(arrow + 4);
      if (target == "not found") {
        missing.insert(printable(name));
      } else if (name.find('/') == name.npos) {
        libraries.found[name] = std::filesystem::absolute(target.substr(0, target.rfind(" (")));
      }
    }
  }
  if (!missing.empty()) {
    libraries.fault = fmt::format(
        "needs {}, which cannot be found; load its module or add its folder to LD_LIBRARY_PATH",
        fmt::join(missing, ", "));
  } else if (listed.status != 0 && libraries.fault.empty()) {
    libraries.fault = "cannot be loaded: " + printable(trim(listed.output));
  }
  return libraries;
}

bool is_part_of_glibc(std::string_view name) {
  return starts_with_any(
      name, {"ld-linux", "ld64.so", "libc.so", "libm.so", "libmvec.so", "libpthread.so", "libdl.so",
             "librt.so", "libutil.so", "libresolv.so", "libanl.so", "libnsl.so.1"});
}

bool is_part_of_driver(std::string_view name) {
  return starts_with_any(name, {"libcuda.so", "libnvidia-", "libnvcuvid.so"});
}

bool is_system_path(std::string_view path) {
  return starts_with_any(path, {"/bin/", "/sbin/", "/lib/", "/lib64/", "/usr/bin/", "/usr/sbin/",
                                "/usr/lib/", "/usr/lib64/", "/etc/alternatives/"});
}

InputPiece piece_of(const std::filesystem::path& file, std::string name) {
  return {.source = file, .name = std::move(name), .bytes = File::open(file).size(), .mode = 0777};
}

}  // namespace oarlock::launch
