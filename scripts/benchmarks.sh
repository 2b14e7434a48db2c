# shellcheck shell=bash
# Installs the peers that a registry has, and builds the benchmarks, for ./dev, in the repository's
# root.

# set_up_benchmarks ARGS... takes the arguments of `./dev bench`, and installs what their sections
# need.
set_up_benchmarks() {
  local words=" $* "
  # wants SECTION...
  wants() {
    local IFS='|'
    [[ $words =~ \ (all|$*)\  ]]
  }
  # shellcheck disable=SC2154  # From setup.sh.
  install_packages "${program_packages[@]}" fio libbenchmark-dev python3-venv time
  install_any_mpi
  install_python duckdb igraph networkit networkx numpy scikit-learn scipy
  if wants kmeans embeddings; then install_python faiss-cpu scikit-learn-intelex superkmeans; fi
  if wants overlap hosts verdicts profiling fabric launch; then
    install_packages openmpi-bin libopenmpi-dev mpich libmpich-dev iproute2
  fi
  if wants verdicts profiling; then install_packages r-base-core libopenblas0-pthread; fi
  if wants fabric; then
    install_packages libsimgrid-dev
    cmake --preset release --log-level=WARNING -DOARLOCK_BUILD_BENCHMARKS=ON
  fi
  configure release OARLOCK_BUILD_BENCHMARKS
  enable_python
  if wants kmeans graphframes; then install_spark 3; fi
  if wants spark graphframes; then install_pyspark; fi
  if wants pyg; then install_pyg; fi
  if wants r; then
    install_packages r-cran-bigmemory
    install_r_package
  fi
  if wants launch; then
    enable_spark_jar
    install_hadoop
  fi
  build release all
}
