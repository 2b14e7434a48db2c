// Divides a share between workers and their threads.
#include "launch/task/thread_counts.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "machine/fields.hpp"

namespace oarlock::launch {
namespace {

constexpr std::array for_threads{
    "OMP_NUM_THREADS",     "OPENBLAS_NUM_THREADS",    "GOTO_NUM_THREADS",
    "MKL_NUM_THREADS",     "BLIS_NUM_THREADS",        "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS", "R_DATATABLE_NUM_THREADS", "RCPP_PARALLEL_NUM_THREADS"};
constexpr std::array for_workers{"MC_CORES", "LOKY_MAX_CPU_COUNT"};

/// 0 if none is set.
std::uint64_t largest_of(const machine::Environment& environment,
                         std::span<const char* const> names) {
  std::uint64_t largest = 0;
  for (const char* name : names) {
    const auto found = environment.find(name);
    if (found == environment.end()) continue;
    largest = std::max(largest, machine::leading_number(found->second).value_or(0));
  }
  return largest;
}

}  // namespace

bool is_thread_variable(std::string_view name) {
  return std::ranges::count(for_threads, name) + std::ranges::count(for_workers, name) > 0;
}

void set_thread_counts(machine::Environment& environment, unsigned share,
                       std::string_view program_name) {
  const auto left_by = [&](std::uint64_t factor) {
    return std::max<std::uint64_t>(share / (factor > 0 ? factor : 1), 1);
  };
  std::uint64_t threads = largest_of(environment, for_threads);
  std::uint64_t workers = largest_of(environment, for_workers);
  if (threads == 0 && workers == 0) {
    workers = program_name == "R" || program_name == "Rscript" || program_name.ends_with(".R")
                  ? share
                  : 1;
  }
  if (workers == 0) workers = left_by(threads);
  threads = threads == 0 ? left_by(workers) : std::min(threads, left_by(workers));
  for (const char* name : for_threads) {
    environment.emplace(name, std::to_string(threads));
  }
  for (const char* name : for_workers) {
    environment.emplace(name, std::to_string(workers));
  }
}

}  // namespace oarlock::launch
