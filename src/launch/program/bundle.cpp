// Lists files; the workers fetch them from where they are.
#include "launch/program/bundle.hpp"

#include <set>

#include "base/text/text.hpp"
#include "launch/files/files.hpp"
#include "launch/process/spawn.hpp"
#include "launch/program/libraries.hpp"

namespace oarlock::launch {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_in(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), {}};
}

class Bundle {
 public:
  explicit Bundle(const machine::System& system) : system_(system) {}

  void add_file(const fs::path& file, const std::string& name) {
    if (fs::is_regular_file(file) && names_.insert(name).second) {
      pieces_.push_back(piece_of(file, name));
    }
  }

  /// With its libraries, but for glibc's, which it returns.
  std::map<std::string, std::string> add_code(const fs::path& file, const std::string& name) {
    if (!fs::is_regular_file(file) || names_.contains(name)) return {};
    add_file(file, name);
    auto libraries = find_libraries(file, system_.environment).found;
    for (const auto& [library, path] : libraries) {
      if (!is_part_of_glibc(library) && !is_part_of_driver(library))
        add_file(path, "lib/" + library);
    }
    return libraries;
  }

  void add_plugins(const fs::path& folder, const std::string& name) {
    for (const fs::path& file : files_in(folder)) {
      if (file.extension() == ".so") add_code(file, name / file.filename());
    }
  }

  void add_tree(const fs::path& folder, const std::string& name) {
    for (const InputPiece& piece : named_below(name, open_local_files([] {})->list(folder))) {
      add_file(piece.source, piece.name);
    }
  }

  std::optional<fs::path> folder_of_library(std::string_view start) const {
    for (const InputPiece& piece : pieces_) {
      if (base_name(piece.name).starts_with(start))
        return fs::canonical(piece.source).parent_path();
    }
    return std::nullopt;
  }

  std::vector<InputPiece> pieces() && { return std::move(pieces_); }

 private:
  const machine::System& system_;
  std::set<std::string> names_;
  std::vector<InputPiece> pieces_;
};

/// The libraries that programs link, by the names that they ask for: libmpi.so.40, not .40.30.4.
void add_mpi_libraries(Bundle& bundle, const fs::path& folder, machine::MpiFlavour flavour) {
  const bool is_shared_folder = fs::exists(folder / "libc.so.6");
  for (const fs::path& file : files_in(folder)) {
    const std::string name = file.filename();
    const bool is_mpichs = name.starts_with("libmpich");
    if (name.starts_with("libmpi") && file.stem().extension() == ".so" &&
        (!is_shared_folder || is_mpichs == (flavour == machine::MpiFlavour::mpich))) {
      bundle.add_code(file, "lib/" + name);
    }
  }
}

void add_open_mpi(Bundle& bundle, const fs::path& bin, const machine::System& system) {
  const Finished asked =
      run_briefly({{bin / "ompi_info", "--path", "all", "--parsable"}, system.environment});
  const auto path_of = [&](std::string_view key) -> fs::path {
    const std::string start = fmt::format("path:{}:", key);
    for (const std::string_view line : split(asked.output, '\n')) {
      if (line.starts_with(start)) return line.substr(start.size());
    }
    throw_error("cannot ship Open MPI, since ompi_info does not give its {}", key);
  };
  bundle.add_plugins(path_of("pkglibdir"), "lib/openmpi");
  add_mpi_libraries(bundle, bundle.folder_of_library("libopen-pal").value_or(path_of("libdir")),
                    machine::MpiFlavour::openmpi);
  bundle.add_tree(path_of("pkgdatadir"), "share/openmpi");
  for (const fs::path& file : files_in(path_of("sysconfdir"))) {
    if (file.string().ends_with("-mca-params.conf")) bundle.add_file(file, "etc" / file.filename());
  }
  // PMIx and PRRTE may be part of Open MPI or installed apart.
  for (const auto& [library, name] :
       {std::pair("libpmix", "pmix"), std::pair("libprrte", "prte")}) {
    const fs::path folder = bundle.folder_of_library(library).value_or(bin / "../lib");
    bundle.add_plugins(folder / name, fmt::format("lib/{}", name));
    for (const fs::path& prefix : {folder / "..", bin / ".."}) {
      bundle.add_tree(prefix / "share" / name, fmt::format("share/{}", name));
    }
  }
}

}  // namespace

fs::path installed_file(const machine::System& system, std::string_view name) {
  return system.program.parent_path().parent_path() / name;
}

std::vector<InputPiece> bundle_runtime(const machine::System& system,
                                       const std::vector<std::string>& programs) {
  Bundle bundle(system);
  for (const std::string& name : programs) {
    bundle.add_file(installed_file(system, "lib/oarlock/relocated.sh"), "bin/" + name);
    const auto libraries = bundle.add_code(installed_file(system, "bin") / name, "libexec/" + name);
    // Also the parts that only an MPI will load, since those of an older glibc do not work with it.
    for (const fs::path& file : files_in(fs::path(libraries.at("libc.so.6")).parent_path())) {
      const std::string library = file.filename();
      if (is_part_of_glibc(library) && file.stem().extension() == ".so" &&
          !library.starts_with("ld")) {
        bundle.add_file(file, "glibc/" + library);
      }
    }
  }
  bundle.add_file(own_loader(), "glibc/ld.so");
  return std::move(bundle).pieces();
}

std::vector<InputPiece> bundle_mpi(const Mpi& mpi, const machine::System& system) {
  Bundle bundle(system);
  const fs::path bin = fs::canonical(mpi.launcher).parent_path();
  bundle.add_code(mpi.launcher, "bin/" + base_name(mpi.launcher));
  if (mpi.flavour == machine::MpiFlavour::openmpi) {
    for (const char* name : {"ompi_info", "ompirun_wrapper", "orted", "prte", "prted", "prterun"}) {
      bundle.add_code(bin / name, fs::path("bin") / name);
    }
    add_open_mpi(bundle, bin, system);
  } else {
    for (const char* name : {"hydra_pmi_proxy", "mpiexec.hydra"}) {
      bundle.add_code(bin / name, fs::path("bin") / name);
    }
    // A package puts the library beside the others that the launcher loads.
    const auto libraries = find_libraries(mpi.launcher, system.environment).found;
    const bool is_packaged = is_system_path(mpi.launcher) && libraries.contains("libc.so.6");
    add_mpi_libraries(
        bundle, is_packaged ? fs::path(libraries.at("libc.so.6")).parent_path() : bin / "../lib",
        mpi.flavour);
  }
  if (const auto folder = bundle.folder_of_library("libucs")) {
    for (const fs::path& file : files_in(*folder / "ucx")) {
      if (file.stem().extension() == ".so") bundle.add_code(file, "lib/ucx" / file.filename());
    }
  }
  return std::move(bundle).pieces();
}

machine::Environment relocated_mpi_settings(const Mpi& mpi, const fs::path& prefix) {
  if (mpi.flavour != machine::MpiFlavour::openmpi) return {};
  machine::Environment settings;
  for (const auto& [project, name] :
       {std::pair("OPAL", "openmpi"), std::pair("PMIX", "pmix"), std::pair("PRTE", "prte")}) {
    const auto set = [&, start = project](const char* key, const fs::path& path) {
      settings[fmt::format("{}_{}", start, key)] = path;
    };
    set("PREFIX", prefix);
    set("BINDIR", prefix / "bin");
    set("LIBDIR", prefix / "lib");
    set("PKGLIBDIR", prefix / "lib" / name);
    set("PKGDATADIR", prefix / "share" / name);
    set("SYSCONFDIR", prefix / "etc");
  }
  settings["PMIX_INSTALL_PREFIX"] = prefix;
  return settings;
}

}  // namespace oarlock::launch
