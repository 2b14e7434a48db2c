#!/bin/sh
# Starts the bundled program of this script's name, wherever the bundle lies. It uses the host's
# glibc if that is new enough, since the host's MPI and drivers were built for it, and otherwise the
# bundle's own. The library path is the loader's argument, so that children do not inherit it.
root=${0%/*}/..
program=$root/libexec/${0##*/}
libraries=$root/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

for loader in /lib64/ld-linux-*.so.? /lib/ld-linux-*.so.? /lib64/ld64.so.?; do
  if [ -x "$loader" ] &&
    "$loader" --library-path "$libraries" "$program" --version >/dev/null 2>&1; then
    exec "$loader" --library-path "$libraries" "$program" "$@"
  fi
done
exec "$root/glibc/ld.so" --library-path "$root/glibc:$libraries" "$program" "$@"
