// A world on a communicator of a program that uses MPI itself. Such a program includes and links
// its own MPI, which need not be one that Oarlock was built with.
#pragma once

#include <mpi.h>

#include <memory>

#include "oarlock/detail/mpi_transport.hpp"
#include "oarlock/world.hpp"

namespace oarlock {
namespace detail {

struct LinkedMpi {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define OARLOCK_LINK(name) decltype(&MPI_##name) name = &MPI_##name;
  OARLOCK_MPI_FUNCTIONS(OARLOCK_LINK)
#undef OARLOCK_LINK
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Comm self = MPI_COMM_SELF;
  MPI_Datatype byte = MPI_BYTE;
  MPI_Info no_info = MPI_INFO_NULL;
  MPI_Errhandler errors_return = MPI_ERRORS_RETURN;
};

}  // namespace detail

/// Collective over `communicator`: a world of its ranks, numbered alike. There can be any number.
///
/// The world works on a duplicate, so the communicator's messages and error handler are left alone
/// and it may be freed. MPI is neither initialised nor finalised; MPI_Finalize ends a world that is
/// still there. Call the world only from threads that may call MPI. Under MPI_THREAD_MULTIPLE,
/// start_all_reduce has a thread that drives it; otherwise it advances only in calls of the world
/// and of is_done().
///
/// Throws InputError for MPI_COMM_NULL or an inter-communicator, or if MPI is not running.
inline World world_of(MPI_Comm communicator) {
  int is_initialised = 0;
  int is_finalised = 0;
  MPI_Initialized(&is_initialised);
  MPI_Finalized(&is_finalised);
  if (is_initialised == 0 || is_finalised != 0) {
    throw InputError("world_of must be called between MPI_Init and MPI_Finalize");
  }
  if (communicator == MPI_COMM_NULL) throw InputError("world_of was given MPI_COMM_NULL");
  int is_inter = 0;
  MPI_Comm_test_inter(communicator, &is_inter);
  if (is_inter != 0) {
    throw InputError("world_of was given an inter-communicator; merge it with MPI_Intercomm_merge");
  }
  return World(std::make_unique<detail::MpiTransport<detail::LinkedMpi>>(
      detail::LinkedMpi(), communicator, MPI_THREAD_MULTIPLE));
}

}  // namespace oarlock
