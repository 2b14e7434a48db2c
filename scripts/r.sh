# shellcheck shell=bash
# Builds, installs and lints the R package, for ./dev, in the repository's root.

r_library=build/release/r/library

# With what its tests and benchmarks call.
install_r() {
  install_packages make r-base-core r-cran-{cpp11,decor,doparallel,future,igraph,lintr,rcpp} \
    r-cran-{rcppparallel,testthat}
}

# Into $r_library, with the module of the release build.
install_r_package() {
  install_r
  grep -qsx "OARLOCK_R_PACKAGE:PATH=$PWD/r" build/release/CMakeCache.txt ||
    cmake --preset release --log-level=WARNING "-DOARLOCK_R_PACKAGE=$PWD/r"
  build release oarlock_r
  mkdir -p "$r_library"
  OARLOCK_BUILD=$PWD/build/release R CMD INSTALL --clean --library="$r_library" r
}

lint_r() {
  local headers
  sources '*.R' | xargs -0 Rscript -e 'found <- lapply(commandArgs(TRUE), lintr::lint)' \
    -e 'for (each in found) print(each)' -e 'quit(status = sum(lengths(found)) > 0)'
  # R compiles these itself, and they are all that uses the package's header.
  mapfile -t headers < <(Rscript -e 'used <- find.package(c("cpp11", "Rcpp", "RcppParallel"))' \
    -e 'writeLines(paste0("-isystem", c(R.home("include"), file.path(used, "include"))))')
  clang-tidy-22 --quiet r/tests/testthat/kernels.cpp bench/r/kernels.cpp -- -std=c++14 \
    -Wno-unknown-attributes "-I$PWD/r/inst/include" "${headers[@]}"
}
