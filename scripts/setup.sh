# shellcheck shell=bash
# Installs packages and builds, for ./dev. Each step does nothing if it has been done, and runs in
# the repository's root.

# shellcheck disable=SC2034  # Used by the scripts that source this one.
program_packages=(
  ccache cmake g++ ninja-build pkg-config
  libarchive-dev libcli11-dev libdw-dev libfast-float-dev libfmt-dev libhwloc-dev libhwy-dev
  libicu-dev libisal-dev libscotch-dev libtbb-dev liburing-dev libyaml-cpp-dev nlohmann-json3-dev
  zlib1g-dev
)

say() {
  echo "dev: $*" >&2
}

has() {
  command -v "$1" >/dev/null
}

# Prints those of the given Debian packages that are not installed.
missing_packages() {
  local installed package
  installed=$(dpkg-query -W -f ' ${db:Status-Status}:${Package} ' "$@" 2>/dev/null || true)
  for package; do
    [[ $installed == *" installed:$package "* ]] || echo "$package"
  done
}

apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    has sudo || return 1
    apt=(sudo "${apt[@]}")
  fi
  say "installing $*"
  # One unreachable source fails the update, though the others may hold all that is needed.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# Where it cannot install, it says what is missing and goes on: modules or another package manager
# may supply the same, and the step that needs one will fail if not.
install_packages() {
  local missing
  if ! has dpkg-query; then
    [[ -f build/release/build.ninja ]] || say "no apt here; install the equivalents of: $*"
    return 0
  fi
  mapfile -t missing < <(missing_packages "$@")
  if ((${#missing[@]})) && ! apt_install "${missing[@]}"; then
    say "cannot install these; as root, run: apt-get install ${missing[*]}"
  fi
}

# Keeps to the MPI that is there, adding its headers if it came from apt without them.
install_any_mpi() {
  case $(readlink -f "$(command -v mpirun || command -v mpiexec || echo /none)") in
    /none | /usr/bin/orterun | /usr/bin/*.openmpi) install_packages openmpi-bin libopenmpi-dev ;;
    /usr/bin/mpiexec.hydra) install_packages mpich libmpich-dev ;;
  esac
}

install_python() {
  local record=.venv/installed-by-dev package missing=()
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  for package; do
    grep -qsxF "$package" "$record" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]} into .venv"
  .venv/bin/pip install --quiet --disable-pip-version-check "${missing[@]}"
  printf '%s\n' "${missing[@]}" >>"$record"
}

python_packages=(nanobind numpy pyarrow typing_extensions)

# Has the next build make the Python package, which .venv then imports from the build's folder.
enable_python() {
  install_packages python3-dev python3-venv
  install_python "${python_packages[@]}"
  grep -qsx "OARLOCK_BUILD_PYTHON:BOOL=ON" build/release/CMakeCache.txt ||
    cmake --preset release --log-level=WARNING -DOARLOCK_BUILD_PYTHON=ON \
      "-DPython_EXECUTABLE=$PWD/.venv/bin/python"
  local packages=(.venv/lib/python3*/site-packages)
  [[ -L .venv ]] || echo "$PWD/build/release/python" >"${packages[0]}/oarlock-build.pth"
}

# configure PRESET [OPTION...] turns the options on. Those turned on earlier stay on, so that
# changing between tasks rebuilds nothing. A new MPI counts as a change: it needs a shim.
configure() {
  local preset=$1 folder=build/$1 option flags=() mpis
  shift
  for option; do
    grep -qsx "$option:BOOL=ON" "$folder/CMakeCache.txt" || flags+=("-D$option=ON")
  done
  mpis=$(command -v mpicc mpicc.openmpi mpicc.mpich || echo none)
  if ((${#flags[@]})) || [[ ! -f $folder/build.ninja ]] ||
    [[ $mpis != "$(cat "$folder/mpis" 2>&1)" ]]; then
    cmake --preset "$preset" --log-level=WARNING "${flags[@]}"
    echo "$mpis" >"$folder/mpis"
  fi
}

# build PRESET TARGET, silent when there is nothing to do. The lock lets several ./dev run at once.
build() {
  flock "build/$1" ninja -C "build/$1" -j "$(nproc)" "$2" |
    sed -u -e '/^ninja: \(Entering\|no work\)/d' -e '/Re-checking globbed/d'
}
