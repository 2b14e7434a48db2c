// Preloaded into MPI ranks whose hosts each have job folders of their own. MPI-IO takes a name for
// one file, so opening such a file from several hosts fails, or hangs, or writes pieces of it.
//
// It needs no MPI's headers: every argument is an integer or a pointer, and takes one word.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "find_in_mpi.hpp"
#include "variables.hpp"

namespace oarlock::launch {
namespace {

using Word = std::uintptr_t;

/// MPI_MODE_RDONLY, in both MPIs.
constexpr int read_only = 2;
constexpr int refusal_code = 125;

/// The files that are open on a host's ranks in place of all, and 0 in the vacant places. A file's
/// handle is a pointer in both MPIs.
constinit std::array<std::atomic<Word>, 4096> host_files{};

/// The MPI's own, past the profiler's library, whose next definition is ours.
void* function_of_mpi(const char* name) {
  if (void* next = dlsym(RTLD_NEXT, name)) return next;
  Dl_info mpi{};
  if (dladdr(find_in_mpi("PMPI_Get_version"), &mpi) == 0) std::abort();
  return dlsym(dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name);
}

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(function_of_mpi(name))(arguments...);
}

int size_of(Word communicator) {
  int size = 0;
  call("PMPI_Comm_size", communicator, &size);
  return size;
}

/// The file's own name, if it is in the job's folders on this host.
const char* name_on_this_host(const char* path) {
  // ROMIO takes a prefix such as `ufs:`.
  if (const std::size_t end = std::strcspn(path, ":/"); path[end] == ':') path += end + 1;
  const char* slash = std::strrchr(path, '/');
  std::array<char, PATH_MAX> folder{'.'};
  std::array<char, PATH_MAX> real{};
  if (slash != nullptr)
    std::snprintf(folder.data(), folder.size(), "%.*s/", static_cast<int>(slash - path), path);
  const char* own = std::getenv(host_folder_variable);
  const bool is_inside = own != nullptr && realpath(folder.data(), real.data()) != nullptr &&
                         std::strncmp(real.data(), own, std::strlen(own)) == 0;
  return !is_inside ? nullptr : slash != nullptr ? slash + 1 : path;
}

[[noreturn]] void refuse(const char* action, const char* name) {
  const char* path = std::getenv(refusal_file_variable);
  const int file = path != nullptr ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
  dprintf(file >= 0 ? file : STDERR_FILENO,
          "ranks on several hosts cannot %s %s through MPI-IO, since the hosts do not share the "
          "job's folders; name a file on a shared file system, or run on one host or under Slurm",
          action, name);
  std::fflush(nullptr);
  _exit(refusal_code);
}

bool is_host_file(Word file) {
  return file != 0 && std::ranges::any_of(host_files, [&](auto& place) { return place == file; });
}

bool replace_host_file(Word from, Word to) {
  return std::ranges::any_of(host_files, [&](std::atomic<Word>& place) {
    Word expected = from;
    return place == from && place.compare_exchange_strong(expected, to);
  });
}

int open_file(const char* next, Word communicator, const char* path, int mode, Word info,
              Word* handle) {
  const char* name = name_on_this_host(path);
  const bool is_open_mpi = function_of_mpi("ompi_mpi_comm_world") != nullptr;
  // MPI_COMM_TYPE_SHARED. Every rank takes part, wherever its own file is.
  Word host = 0;
  if (call("PMPI_Comm_split_type", communicator, is_open_mpi ? 0 : 1, 0, info, &host) != 0)
    return call(next, communicator, path, mode, info, handle);
  const bool is_spread = name != nullptr && size_of(host) < size_of(communicator);
  if (is_spread && (mode & read_only) == 0) refuse("write", name);
  // Each host reads its own copy. Open MPI would hang over a lock file that only one host has.
  const int result = call(next, is_spread ? host : communicator, path, mode, info, handle);
  call("PMPI_Comm_free", &host);
  if (is_spread && result == 0 && !replace_host_file(0, *handle))
    refuse("keep open over 4,096 inputs, such as", name);
  return result;
}

}  // namespace
}  // namespace oarlock::launch

using namespace oarlock::launch;

// Fortran's bindings call the second name.
// NOLINTBEGIN(bugprone-macro-parentheses): these make definitions.
#define OARLOCK_BOTH_NAMES(DEFINE, name) DEFINE(MPI_##name) DEFINE(PMPI_##name)
#define OARLOCK_OPEN(symbol)                                                                \
  extern "C" [[gnu::visibility("default")]] int symbol(Word communicator, const char* path, \
                                                       int mode, Word info, Word* handle) { \
    return open_file(#symbol, communicator, path, mode, info, handle);                      \
  }
#define OARLOCK_CLOSE(symbol)                                          \
  extern "C" [[gnu::visibility("default")]] int symbol(Word* handle) { \
    if (handle != nullptr) replace_host_file(*handle, 0);              \
    return call(#symbol, handle);                                      \
  }
// A shared file pointer would be each host's own, so that every host read the same part.
#define OARLOCK_SHARED_READ(symbol)                                                      \
  extern "C" [[gnu::visibility("default")]] int symbol(Word file, Word data, Word count, \
                                                       Word type, Word status) {         \
    if (is_host_file(file)) refuse("share a pointer into", "an input");                  \
    return call(#symbol, file, data, count, type, status);                               \
  }
// NOLINTEND(bugprone-macro-parentheses)

OARLOCK_BOTH_NAMES(OARLOCK_OPEN, File_open)
OARLOCK_BOTH_NAMES(OARLOCK_CLOSE, File_close)
OARLOCK_BOTH_NAMES(OARLOCK_SHARED_READ, File_read_shared)
OARLOCK_BOTH_NAMES(OARLOCK_SHARED_READ, File_iread_shared)
OARLOCK_BOTH_NAMES(OARLOCK_SHARED_READ, File_read_ordered)
OARLOCK_BOTH_NAMES(OARLOCK_SHARED_READ, File_read_ordered_begin)
// MPI 4's, with large counts, which mpi4py calls.
OARLOCK_BOTH_NAMES(OARLOCK_SHARED_READ, File_read_shared_c)
OARLOCK_BOTH_NAMES(OARLOCK_SHARED_READ, File_iread_shared_c)
OARLOCK_BOTH_NAMES(OARLOCK_SHARED_READ, File_read_ordered_c)
OARLOCK_BOTH_NAMES(OARLOCK_SHARED_READ, File_read_ordered_begin_c)
