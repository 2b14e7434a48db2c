// Asks the kernel about this process.
#include "machine/system.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "base/file.hpp"
#include "machine/fields.hpp"

namespace oarlock::machine {
namespace {

std::optional<std::uint64_t> soft_limit(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

unsigned count_affinity() {
  // One cpu_set_t holds 1,024 CPUs, and a kernel built for more refuses it.
  std::array<cpu_set_t, 16> mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) {
    return static_cast<unsigned>(sysconf(_SC_NPROCESSORS_ONLN));
  }
  return static_cast<unsigned>(CPU_COUNT_S(sizeof mask, mask.data()));
}

}  // namespace

System System::current() {
  System system;
  std::error_code ignored;
  system.program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    system.environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  system.affinity_cpus = count_affinity();
  system.physical_bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) *
                          static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  system.address_space_bytes = soft_limit(RLIMIT_AS);
  system.data_bytes = soft_limit(RLIMIT_DATA);
  // The kernel exempts root from this one.
  if (getuid() != 0) system.user_processes = soft_limit(RLIMIT_NPROC);
  return system;
}

std::string System::read(const std::filesystem::path& path) const {
  const std::filesystem::path file = root / path.relative_path();
  // Absence is the usual case, and a process's first exception costs about as much as all reads.
  if (access(file.c_str(), R_OK) != 0) return {};
  try {
    return std::string(trim(read_text(file)));
  } catch (const Error&) {
    return {};
  }
}

std::string_view System::variable(std::string_view name) const {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string_view() : found->second;
}

std::optional<std::filesystem::path> System::find_program(std::string_view name) const {
  for (const std::string_view folder : split(variable("PATH"), ':')) {
    std::filesystem::path path = std::filesystem::path(folder) / name;
    std::error_code ignored;
    if (access(path.c_str(), X_OK) == 0 && is_regular_file(path, ignored)) return path;
  }
  return std::nullopt;
}

}  // namespace oarlock::machine
