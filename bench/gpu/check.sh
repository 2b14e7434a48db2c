#!/usr/bin/env bash
# Runs the GPU's checks and benchmarks from the bundle that ./dev gpu-check builds, and prints
# tables. It needs a driver for CUDA 13 and 10 GB on the drive of FOLDER, and no network.
#
#   ./check.sh [FOLDER]    FOLDER is /var/tmp by default; logs go to ./gpu-check-logs
#
# PARTS chooses among tests, python, store, graph, devices and threads. The part python needs
# PyTorch, PyG and pytest for the version of Python that built the bundle; PYTHON names it.
# With DRIVES, a list of PCI addresses as for oarlock drive put, the part drives is added. It writes
# to them, and removes what it wrote.
set -uo pipefail

root=$(dirname "$(readlink -f "$0")")
array_size=${ARRAY_SIZE:-4G}
scale=${SCALE:-24}
parts=${PARTS:-tests ${DRIVES:+drives} python store graph devices threads}
logs=$PWD/gpu-check-logs
work=$(mktemp -d "${1:-/var/tmp}/oarlock-gpu-check-XXXXXX") || exit 2
trap 'rm -rf "$work"' EXIT
mkdir -p "$logs"
failures=0
# shellcheck source=bench/gpu/commands.sh
source "$root/commands.sh"

# The bundle's libraries, and its glibc too if this machine's is older than they need.
start=(env "LD_LIBRARY_PATH=$root/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")
if ! "${start[@]}" "$root/bin/oarlock" --version >/dev/null 2>&1; then
  start+=("$root/glibc/ld.so" --library-path "$root/glibc:$root/lib:${LD_LIBRARY_PATH:-}")
fi

# within SECONDS COMMAND... also keeps the whole script under eight minutes.
within() {
  local left=$((460 - SECONDS))
  ((left > 0)) || return 124
  timeout --kill-after=5 $(($1 < left ? $1 : left)) "${@:2}"
}

# ours SECONDS PROGRAM ARGS...
ours() {
  within "$1" "${start[@]}" "$root/bin/$2" "${@:3}"
}

# check NAME COMMAND...
check() {
  local log=$logs/${1//[^A-Za-z0-9]/-}.log began=$SECONDS result=passed
  "${@:2}" >"$log" 2>&1 || result="**failed** with code $?; see $log"
  if grep -q '^\[  SKIPPED \]' "$log"; then result="**skipped**; see $log"; fi
  [[ $result == passed ]] || ((++failures))
  echo "| $1 | $result | $((SECONDS - began)) s |"
}

public_header() {
  ours 30 gpu_api_check "$work" && ours 20 gpu_array_example "$work/ones.npy" &&
    ours 10 gpu_api_check "$work"
}

make_small_graph() {
  [[ -d $work/small.oar ]] ||
    ours 20 oarlock graph generate kronecker:18 "$work/small.oar" --weighted >&2
}

# same_as_cpu GPU_FLAGS...
same_as_cpu() {
  local algorithm
  make_small_graph || return
  for algorithm in bfs cc sssp; do
    ours 20 oarlock graph "$algorithm" "$work/small.oar" --source 0 --device cpu \
      --output "$work/cpu.tsv" &&
      ours 30 oarlock graph "$algorithm" "$work/small.oar" --source 0 --device gpu "$@" \
        --output "$work/gpu.tsv" &&
      cmp "$work/cpu.tsv" "$work/gpu.tsv" || return
  done
}

# Each command starts with the self-test, whose lanes diverge, so a rare race there needs many runs.
many_self_tests() {
  make_small_graph || return
  for _ in {1..10}; do
    ours 30 oarlock graph bfs "$work/small.oar" --source 1 --device gpu || return
  done
}

kmeans_as_cpu() {
  local device
  awk 'BEGIN { for (n = 1; n <= 4000000; ++n) printf "%f%s", rand(), n % 16 ? "," : "\n" }' \
    >"$work/points.csv"
  for device in cpu gpu; do
    OARLOCK_CACHE=$work/cache ours 20 oarlock kmeans "$work/points.csv" -k 100 --iterations 10 \
      --device "$device" --gpu-memory 16M --labels "$work/$device.txt" || return
  done
  cmp "$work/cpu.txt" "$work/gpu.txt"
}

with_blocking_launches() {
  CUDA_LAUNCH_BLOCKING=1 CUDA_DEVICE_MAX_CONNECTIONS=1 ours 40 cuda_test "$quick_tests"
}

# under_sanitizer TOOL COMMAND...
under_sanitizer() {
  local tool
  tool=$(PATH=$PATH:/usr/local/cuda/bin:$root/sanitizer command -v compute-sanitizer)
  within 50 "$tool" --tool "$1" --error-exitcode 9 --target-processes all "${start[@]}" "${@:2}"
}

sanitized() {
  under_sanitizer "$1" "$root/bin/cuda_test" "$quick_tests"
}

# The commands' kernels are those of the plugin, which is compiled apart from the tests'.
command_under_memcheck() {
  make_small_graph &&
    under_sanitizer memcheck "$root/bin/oarlock" graph cc "$work/small.oar" --device gpu \
      --gpu-memory 16M
}

# The best of one job and of several, in reads a second.
fio_rate() {
  local jobs engine
  for jobs in 1 8; do
    for engine in io_uring libaio psync; do
      ours 20 fio --name=peer "--filename=${1//:/\\:}" --readonly --rw=randread --bs=4k --direct=1 \
        "--ioengine=$engine" --iodepth=256 "--numjobs=$jobs" --runtime=4 --time_based \
        --group_reporting --output-format=terse >"$work/fio.out" && break
    done
    grep '^3;' "$work/fio.out" | cut -d ';' -f 8
  done | sort -n | tail -n 1
}

print_heading() {
  printf '\n### %s\n\n| Work | Oarlock | Peer | Ratio | Target |\n|---|---|---|---|---|\n' "$1"
}

measure_store() {
  print_heading "The store"
  ours 60 gpu_bench fill "$work/array.npy" "$array_size" &&
    ours 90 gpu_bench store "$work/array.npy" "$(fio_rate "$work/array.npy")" &&
    rm "$work/array.npy"
}

# with_package SECONDS ARGS... adds only the libraries that this machine lacks, since PyTorch may
# need later ones than the bundle's.
with_package() {
  mkdir -p "$work/lib"
  ln -sft "$work/lib" "$root"/lib/*.so*
  (cd "$work/lib" && PATH=$PATH:/sbin ldconfig -p | awk '/=>/ { print $1 }' | xargs rm -f)
  within "$1" env "PYTHONPATH=$root/python" \
    "LD_LIBRARY_PATH=$work/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "${PYTHON:-python3}" "${@:2}"
}

measure_python() {
  printf '\n### From Python\n\n| Check | Result | Time |\n|---|---|---|\n'
  check "Arrays against PyTorch" with_package 90 -m pytest -q -x -p no:cacheprovider \
    "--basetemp=$work/pytest" "$root/python/cuda_array_checks.py"
  print_heading "Rows gathered from a file of four times the cache"
  with_package 90 "$root/python/gather_rows.py" "$work" "$array_size"
}

# with_entry PATH COMMAND... has PATH on the drives, under the name $entry, while COMMAND runs.
with_entry() {
  local entry=${work##*/} code=0
  ours 120 oarlock drive put "$1" --name "$entry" --drives "$DRIVES" >&2 || return
  "${@:2}" || code=$?
  timeout 30 "${start[@]}" "$root/bin/oarlock" drive remove "$entry" --drives "$DRIVES" >&2
  return "$code"
}

read_from_drives() {
  local addresses
  IFS=, read -ra addresses <<<"$DRIVES"
  ours 60 gpu_bench drives "$entry" "${addresses[@]}"
}

measure_drives() {
  printf '\n### Raw drives\n\n| Check | Result | Time |\n|---|---|---|\n'
  make_small_graph || return
  check "Commands on drives against the CPU" \
    with_entry "$work/small.oar" same_as_cpu --drives "$DRIVES"
  print_heading "Reads from raw drives"
  ours 60 gpu_bench fill "$work/array.npy" "$array_size" &&
    with_entry "$work/array.npy" read_from_drives && rm "$work/array.npy"
}

measure_graph() {
  print_heading "A graph beyond the GPU's memory"
  make_inputs && ours 120 gpu_bench graph "$work/kronecker:$scale"
}

measure_tests() {
  printf '\n### Checks\n\n| Check | Result | Time |\n|---|---|---|\n'
  check "Tests of the cache" ours 70 cuda_test '--gtest_filter=GpuCache*'
  check "Tests of the graph kernels" ours 70 cuda_test '--gtest_filter=GpuGraph*'
  check "Tests of the k-means kernel" ours 40 cuda_test '--gtest_filter=GpuKmeans*'
  check "Tests of gather and pooling" ours 30 cuda_test '--gtest_filter=GpuRows*'
  check "Tests of the table kernel" ours 40 cuda_test '--gtest_filter=GpuTable*'
  check "Public header and example" public_header
  check "Commands against the CPU" same_as_cpu
  check "Commands through a small cache" same_as_cpu --gpu-memory 16M
  check "Ten self-tests" many_self_tests
  check "K-means against the CPU" kmeans_as_cpu
  check "Blocking launches" with_blocking_launches
  check "compute-sanitizer memcheck" sanitized memcheck
  check "compute-sanitizer synccheck" sanitized synccheck
  check "A command under memcheck" command_under_memcheck
}

quick_tests='--gtest_filter=*ALineIsReadOnce*:*SecondTier*:*Striped*:*AScan*:*BadIndex*:*PageRankWithout*'
quick_tests+=':*LloydStops*:*SumsOfAnyDoubles*'

gpu=$(ours 30 gpu_bench) || exit 2
echo "## $gpu"
for part in $parts; do
  "measure_$part" 2>"$logs/$part.log" && continue
  echo "| The part \"$part\" | **failed**; see $logs/$part.log |"
  ((++failures))
done
((failures == 0))
