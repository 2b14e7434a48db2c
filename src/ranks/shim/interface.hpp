// The private C interface between the program and an MPI shim.
#pragma once

extern "C" {

enum class OarlockElement : int { signed_64, unsigned_64, real_64 };
enum class OarlockReduction : int { sum, min, max };

/// Calls work in place on the whole world, block until done, and return 0 or an MPI error code.
struct OarlockShim {
  /// Stays first in every version. Nothing else may be touched unless it equals the program's.
  const char* build_id;

  int (*start)(int* rank, int* size, int* ranks_on_host);
  int (*finish)(bool spans_hosts);
  /// Writes the meaning of `status` as a C string.
  void (*describe)(int status, char* text, int capacity);

  int (*all_reduce)(void* values, int count, OarlockElement element, OarlockReduction reduction);
  /// Leaves the result on rank 0 alone.
  int (*reduce)(void* values, int count, OarlockElement element, OarlockReduction reduction);
  int (*all_gather)(void* bytes, const int* counts, const int* offsets);
  int (*broadcast)(void* bytes, int count, int root);
  int (*send)(const void* bytes, int count, int to);
  int (*receive)(void* bytes, int count, int from, int* received);
};

/// The one symbol that a shim exports.
[[gnu::visibility("default")]] const OarlockShim* oarlock_mpi_shim();
}
