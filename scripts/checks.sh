# shellcheck shell=bash
# Runs the tests and the linters, for ./dev, in the repository's root.

set_up_tests() {
  # shellcheck disable=SC2154  # From setup.sh.
  install_packages "${program_packages[@]}" git iproute2 locales lz4 python3-venv time zsh \
    libboost-context-dev libfuse3-dev libgmock-dev libgtest-dev librapidcheck-dev \
    openmpi-bin libopenmpi-dev mpich libmpich-dev
  install_python pytest duckdb hypothesis igraph matplotlib networkx numpy openpyxl pandas polars \
    python-calamine scikit-learn scipy
}

# Runs a command with only a loopback interface, since MPI launchers listen on every address.
without_network() {
  local flags
  for flags in -n -rn; do
    if unshare "$flags" ip link set lo up 2>/dev/null; then
      unshare "$flags" sh -c 'ip link set lo up && exec "$@"' sh "$@"
      return
    fi
  done
  say "cannot make a network namespace, so MPI launchers will listen on this host's addresses"
  "$@"
}

# In CI, fails if a JUnit report holds a skipped test. GPUs and benchmark peers may be absent.
forbid_skips() {
  [[ ${CI:-} != true ]] || .venv/bin/python scripts/forbid_skips.py "$1"
}

run_ctest() {
  without_network ctest --preset "$1" --parallel "$(nproc)" --output-junit "$PWD/build/$1/ctest.xml"
  forbid_skips "build/$1/ctest.xml"
}

# run_pytest MARKS
run_pytest() {
  without_network .venv/bin/python -m pytest tests -m "$1" --junit-xml build/release/pytest.xml
  forbid_skips build/release/pytest.xml
}

# Every program that has CUDA code, the benchmarks' among them.
set_up_cuda_build() {
  set_up_tests
  install_packages libbenchmark-dev
  configure release OARLOCK_BUILD_TESTS OARLOCK_BUILD_BENCHMARKS OARLOCK_WARNINGS_AS_ERRORS
  enable_cuda
  install_wheel "nvidia-cuda-cuobjdump==13.2.86 nvidia-cuda-nvdisasm==13.2.86" cuda-disassembler
}

# build_for_tests [--cuda]
build_for_tests() {
  set_up_tests
  if (($#)) || has_nvidia_driver; then set_up_cuda_build; fi
  configure release OARLOCK_BUILD_TESTS OARLOCK_WARNINGS_AS_ERRORS
  enable_spark_jar
  install_python setuptools
  enable_python
  build release all
}

test_release() {
  run_ctest release
  run_pytest "not (cluster or long or package)"
}

build_sanitized() {
  configure "$1"
  build "$1" all
}

# fuzz [SECONDS [TARGET...]] gives each parser that long. Its corpus is kept for the next time.
fuzz() {
  local seconds=${1:-60} targets=("${@:2}")
  set_up_tests
  install_packages clang-19 libclang-rt-19-dev llvm-19
  configure fuzz
  build fuzz fuzzer
  mkdir -p build/fuzz/corpus build/fuzz/findings
  cd build/fuzz/corpus || return
  ../bin/fuzzer
  ((${#targets[@]})) || targets=(*)
  # shellcheck disable=SC2016  # The inner shell expands them.
  printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -n 1 sh -c '
    OARLOCK_FUZZ=$1 ../bin/fuzzer "$1" -max_total_time="$0" -timeout=60 -rss_limit_mb=4096 \
      -artifact_prefix="../findings/$1-" >"../findings/$1.log" 2>&1 ||
      { echo "$1: failed; see build/fuzz/findings/$1.log"; exit 1; }
    echo "$1: $(tail -n 1 "../findings/$1.log")"' "$seconds"
}

# The project's files that match the patterns, committed or not, each ending in a zero byte.
sources() {
  git ls-files -z --cached --others --exclude-standard "$@"
}

set_up_lint() {
  set_up_tests
  # Before 22, clang-tidy spends half its time in the system's headers.
  install_packages clang-format-19 clang-tidy-22 libbenchmark-dev python3-dev shellcheck
  # shellcheck disable=SC2154  # From setup.sh.
  install_python mypy ruff "${python_packages[@]}"
  install_r
}

lint() {
  sources '*.c' '*.cpp' '*.cu' '*.cuh' '*.h' '*.hpp' '*.java' |
    xargs -0 clang-format-19 --dry-run --Werror
  sources dev .ci/run '*.sh' | xargs -0 shellcheck --external-sources
  .venv/bin/ruff check
  .venv/bin/ruff format --check
  .venv/bin/mypy
  lint_r
  # The analyser looks into joined sources only if their path holds the word UnifiedSource. The
  # compile commands are g++'s, and libstdc++ 12 calls functions that it has itself deprecated.
  cmake --preset lint --log-level=WARNING "-DPython_EXECUTABLE=$PWD/.venv/bin/python"
  run-clang-tidy-22 -p build/lint/UnifiedSource -quiet -j "$(nproc)" \
    -extra-arg=-Wno-unknown-warning-option -extra-arg=-Wno-deprecated-declarations
  # MPI_IN_PLACE is an integer made a pointer.
  # shellcheck disable=SC2046  # One word for each flag.
  sources '*.c' | xargs -0 -I {} clang-tidy-22 --quiet --checks=-performance-no-int-to-ptr {} -- \
    $(pkg-config --cflags-only-I mpich)
}

# with_beside BESIDE MAIN runs two functions. Tests of processes and clusters spend much of their
# time waiting, so BESIDE gets the processors that MAIN leaves idle, and prints at the end.
with_beside() {
  local log=build/beside-tests.log beside status=0
  set -m
  (
    chrt --idle --pid 0 "$BASHPID" || true
    "$1"
  ) </dev/null >"$log" 2>&1 &
  beside=$!
  set +m
  # shellcheck disable=SC2064  # The variable is gone by then.
  trap "kill -- -$beside 2>/dev/null || true" EXIT
  "$2"
  wait "$beside" || status=$?
  trap - EXIT
  cat "$log"
  return "$status"
}

lint_and_build_tsan() {
  lint
  build_sanitized tsan
}

test_release_and_schedulers() {
  test_release
  install_schedulers
  install_guest
  install_pyg
  install_r_package
  run_pytest ci
}

test_for_ci() {
  build_for_tests --cuda
  set_up_lint
  with_beside lint_and_build_tsan test_release_and_schedulers
  run_ctest tsan
}

build_asan() {
  build_sanitized asan
}

test_the_rest() {
  install_clusters
  run_pytest "(cluster or long) and not ci"
  test_packages
}

test_everything() {
  test_for_ci
  with_beside build_asan test_the_rest
  run_ctest asan
}
