// Gives the GPU's answers the form of the CPU's.
#include "graph/gpu/gpu_algorithms.hpp"

#include <algorithm>

#include "graph/engine/engine.hpp"
#include "oarlock/graph/vertex_map.hpp"

namespace oarlock::graph {
namespace {

template <class T>
std::shared_ptr<VertexMemory> adopt(Graph& graph, Buffer<T> values) {
  return std::make_shared<VertexMemory>(graph.engine(), 8 * sizeof(T),
                                        std::move(values).into_pages());
}

template <class T>
VertexArray<T> adopt_values(Graph& graph, Buffer<T> values) {
  return {graph, adopt(graph, std::move(values))};
}

std::uint32_t source_of(const Graph& graph, const Arguments& arguments) {
  return static_cast<std::uint32_t>(arguments.sources(graph)->front());
}

AlgorithmResult bfs_on_gpu(Graph& graph, const Arguments& arguments) {
  GraphContext& context = graph.engine().context();
  return {Depths{adopt_values(graph, levels_on_gpu(context, source_of(graph, arguments)))}};
}

AlgorithmResult sssp_on_gpu(Graph& graph, const Arguments& arguments) {
  if (!graph.is_weighted()) return bfs_on_gpu(graph, arguments);
  return {
      adopt_values(graph, distances_on_gpu(graph.engine().context(), source_of(graph, arguments)))};
}

AlgorithmResult cc_on_gpu(Graph& graph, const Arguments&) {
  Engine& engine = graph.engine();
  return {DisjointSets(engine, adopt(graph, components_on_gpu(engine.context())))};
}

AlgorithmResult pagerank_on_gpu(Graph& graph, const Arguments& arguments) {
  const bool weighted = arguments.contains("weighted");
  GpuRanks exact =
      page_ranks_on_gpu(graph.engine().context(), weighted, arguments.number("iterations"));
  if (weighted)
    return {adopt_values(graph, std::move(exact.ranks)), {{"iterations", exact.iterations}}};
  VertexArray<float> rounded(graph);
  vertex_map(graph.all(), [&](Vertex vertex) {
    rounded[vertex] = static_cast<float>(exact.ranks[static_cast<std::uint64_t>(vertex)]);
  });
  return {std::move(rounded), {{"iterations", exact.iterations}}};
}

constexpr std::array gpu_algorithms{
    GpuAlgorithm{"bfs",
                 [](const GraphDataset& graph) { return gpu_search_bytes(graph, false); },
                 bfs_on_gpu,
                 {"source"}},
    GpuAlgorithm{"cc", gpu_component_bytes, cc_on_gpu},
    GpuAlgorithm{"pagerank", gpu_pagerank_bytes, pagerank_on_gpu, {"iterations", "weighted"}},
    GpuAlgorithm{
        "sssp",
        [](const GraphDataset& graph) { return gpu_search_bytes(graph, graph.info().weighted); },
        sssp_on_gpu,
        {"source"}}};

}  // namespace

std::uint64_t gpu_search_bytes(const GraphDataset& graph, bool weighted) {
  const std::uint64_t vertices = graph.info().vertices;
  return (vertices + 8) * (weighted ? 24 : 13) + std::min(vertices, most_listed_vertices) * 12;
}

const GpuAlgorithm* find_gpu_algorithm(std::string_view name) {
  const auto* found = std::ranges::find(gpu_algorithms, name, &GpuAlgorithm::name);
  return found != gpu_algorithms.end() ? found : nullptr;
}

}  // namespace oarlock::graph
