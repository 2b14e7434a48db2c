// The mmap baseline: Oarlock's own kernels, with the page cache in place of the store.
//
//   mmap_graph ALGORITHM DATASET normal|random|sequential|hugepage SOURCE ITERATIONS BUDGET_BYTES
//
// The advice applies to the edges. The offsets, which every kernel reads whole, are always read
// ahead. It verifies no checksums, which is in its favour.
#include <sys/mman.h>

#include <algorithm>
#include <map>

#include "graph/analysis.hpp"

int main(int argc, char** argv) try {
  using namespace oarlock;
  if (argc != 7)
    throw InputError("usage: mmap_graph ALGORITHM DATASET ADVICE SOURCE ITERATIONS BUDGET_BYTES");
  graph::Analysis analysis{&find_algorithm(argv[1])};
  for (const AlgorithmOption& option : analysis.algorithm->options) {
    if (option.name == "source") analysis.arguments[option.name] = argv[4];
    if (option.name == "iterations") analysis.arguments[option.name] = argv[5];
  }
  const int advice = std::map<std::string_view, int>{
      {"normal", MADV_NORMAL},
      {"random", MADV_RANDOM},
      {"sequential", MADV_SEQUENTIAL},
      {"hugepage",
       MADV_HUGEPAGE}}.at(argv[3]);

  const auto map = [&](const store::ArrayFile& array) {
    // A descriptor of its own, without the store's advice against reading ahead.
    const File file = File::open(array.file().name());
    void* data = mmap(nullptr, array.end_offset(), PROT_READ, MAP_SHARED, file.descriptor(), 0);
    if (data == MAP_FAILED) throw_system_error("map", file.name());
    const bool is_offsets = file.name().find("_offsets.") != std::string::npos;
    madvise(data, array.end_offset(), is_offsets ? MADV_HUGEPAGE : advice);
    return static_cast<const std::byte*>(data) + array.header().data_offset;
  };
  World world;
  Console console;
  const Json report = graph::run_analysis(
      graph::GraphDataset(argv[2]), analysis,
      machine::share_of_host({.memory_bytes = std::stoull(argv[6])}), world, console, {.map = map});
  fmt::print("{}\n", report.dump());
} catch (const std::exception& error) {
  std::fprintf(stderr, "mmap_graph: %s\n", error.what());
  return 1;
}
