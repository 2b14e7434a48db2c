// Reaches the functions of libdw, and of the libelf that it links, without linking either.
#pragma once

#include <dlfcn.h>
#include <elfutils/libdwfl.h>

namespace oarlock::profile {

/// Null on a host that lacks it.
inline void* libdw() {
  static void* const library = dlopen("libdw.so.1", RTLD_LAZY);
  return library;
}

}  // namespace oarlock::profile

#define OARLOCK_DW(name)                                                                   \
  ([] {                                                                                    \
    static const auto symbol = reinterpret_cast<decltype(&(name))>(dlsym(libdw(), #name)); \
    return symbol;                                                                         \
  }())
