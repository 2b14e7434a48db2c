#!/bin/sh
# Leaves the package's module in src/, where R runs this. It builds the runtime from tools/runtime,
# unless OARLOCK_BUILD names a CMake build that has the module already.
set -eu

build=${OARLOCK_BUILD:-}
if [ -z "$build" ]; then
  if ! command -v cmake >/dev/null; then
    echo "Oarlock's R package is built with CMake 3.25 or later; install that first" >&2
    exit 1
  fi
  build=$(mktemp -d)
  trap 'rm -rf "$build"' EXIT
  unset MAKEFLAGS
  cmake -S ../tools/runtime -B "$build" --log-level=WARNING -DOARLOCK_NVCC=OFF \
    "-DOARLOCK_R_PACKAGE=$(cd .. && pwd)"
  cmake --build "$build" --target oarlock_r --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
fi
cp "$build/r/oarlock.so" .
