// Compiled once for each flavour. It takes types and constants from mpi.h but links no symbol: each
// is looked up as the loader would, so a PMPI tool still sees the calls.
#include "shim.hpp"

#include <dlfcn.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "oarlock/detail/mpi_transport.hpp"

namespace oarlock::ranks {
namespace {

template <class Pointer>
Pointer find_symbol(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  if (address != nullptr) return reinterpret_cast<Pointer>(address);
  throw Error(std::string("the MPI library lacks ") + name + "; Oarlock needs MPI 3.0 or later");
}

struct LoadedMpi {
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member.
#define OARLOCK_FIND(name) \
  decltype(&MPI_##name) name = find_symbol<decltype(&MPI_##name)>("MPI_" #name);
  OARLOCK_MPI_FUNCTIONS(OARLOCK_FIND)
#undef OARLOCK_FIND
  // NOLINTEND(bugprone-macro-parentheses)

#ifdef OPEN_MPI
  // Its handles are the addresses of variables.
  MPI_Comm world = find_symbol<MPI_Comm>("ompi_mpi_comm_world");
  MPI_Comm self = find_symbol<MPI_Comm>("ompi_mpi_comm_self");
  MPI_Datatype byte = find_symbol<MPI_Datatype>("ompi_mpi_byte");
  MPI_Info no_info = find_symbol<MPI_Info>("ompi_mpi_info_null");
  MPI_Errhandler errors_return = find_symbol<MPI_Errhandler>("ompi_mpi_errors_return");
#else
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Comm self = MPI_COMM_SELF;
  MPI_Datatype byte = MPI_BYTE;
  MPI_Info no_info = MPI_INFO_NULL;
  MPI_Errhandler errors_return = MPI_ERRORS_RETURN;
#endif
};

[[maybe_unused]] bool has_tcp_connection() {
  namespace fs = std::filesystem;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd", error)) {
    const auto descriptor = static_cast<int>(std::strtol(entry.path().filename().c_str(), {}, 10));
    tcp_info info{};
    socklen_t bytes = sizeof(info);
    if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &bytes) == 0 &&
        info.tcpi_state == TCP_ESTABLISHED) {
      return true;
    }
  }
  return false;
}

/// Over a network, MPICH 4.0 hangs if one rank starts to finalise while another is still in a call.
/// The ranks of one host use TCP too where they cannot share memory, as between containers.
void settle([[maybe_unused]] const detail::RankPlace& place) {
#ifdef MPICH_VERSION
  if (place.size > place.ranks_on_host || (place.size > 1 && has_tcp_connection())) {
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
#endif
}

}  // namespace

std::unique_ptr<detail::Transport> OARLOCK_START(bool is_linked) {
  const LoadedMpi mpi;
  int is_initialised = 0;
  int is_finalised = 0;
  mpi.Initialized(&is_initialised);
  mpi.Finalized(&is_finalised);
  if (is_finalised != 0) throw InputError("a World cannot be made after MPI_Finalize");

  // The world's own calls take turns. The program's would not.
  const int level = is_linked ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
  int provided = 0;
  if (is_initialised == 0 && mpi.Init_thread(nullptr, nullptr, level, &provided) != MPI_SUCCESS) {
    throw Error("MPI failed to start");
  }
  return std::make_unique<detail::MpiTransport<LoadedMpi>>(mpi, mpi.world, level,
                                                           is_initialised != 0 ? nullptr : settle);
}

}  // namespace oarlock::ranks
