// The C interface between <oarlock.h> and the package. A package that was compiled against one
// version goes on working with later ones, so a change takes a new name for the entry.
#ifndef OARLOCK_R_CALLS_H
#define OARLOCK_R_CALLS_H

#include <stddef.h>

#define OARLOCK_R_ENTRY "run_loop_1"

enum OarlockStatus { oarlock_done, oarlock_body_failed, oarlock_interrupted, oarlock_failed };

/// The callbacks get `data`, may run on any thread, and return 0 or null if they have failed.
struct OarlockLoop {
  size_t count;
  void* data;
  /// Runs some indices. A reduction adds their values to `partial`.
  int (*run)(void* data, size_t first, size_t last, void* partial);
  /// These are null unless it is a reduction. A merge leaves its result in `left`.
  void* (*start)(void* data);
  int (*merge)(void* data, void* left, void* right);
  void (*destroy)(void* partial);
  /// The caller destroys it.
  void* result;
  /// Why it has `oarlock_failed`.
  char message[256];
};

#endif
