// A graph's import from memory, its ids and its sampler. The algorithms are the program's.
#include <thread>

#include "bindings.hpp"
#include "embed/sampler.hpp"
#include "graph/import/import.hpp"
#include "oarlock/graph/algorithm.hpp"
#include "store/transfers.hpp"

namespace oarlock::python {
namespace {

using Path = std::filesystem::path;
using Word = std::optional<std::string>;

/// Takes over the sockets. `vertices` may be -1.
graph::Notes import_graph(int edges, int vertices, Work& work, const Word& from, const Word& to,
                          const Word& weight, const Word& columns, bool undirected, bool text_ids,
                          std::optional<bool> sums, const Path& dataset, bool force,
                          const std::optional<Path>& scratch) {
  File edge_socket(edges, "the edges");
  File vertex_socket(vertices, "the vertices");
  using enum graph::Duplicates;
  const graph::BuildOptions options{.memory_bytes = work.share.memory_bytes,
                                    .scratch = scratch,
                                    .duplicates = !sums   ? both
                                                  : *sums ? sum
                                                          : min,
                                    .force = force};
  const graph::ReadOptions read{.table = {.columns = columns},
                                .undirected = undirected,
                                .from = from,
                                .to = to,
                                .weight = weight,
                                .text_ids = text_ids};
  Team team({.threads = work.share.threads});
  return graph::import_served_graph(std::move(edge_socket), std::move(vertex_socket), read, dataset,
                                    options, team, work.console)
      .notes;
}

/// The registry, as JSON.
std::string describe_algorithms() {
  Json all;
  for (const Algorithm& algorithm : algorithms()) {
    Json::List options;
    for (const AlgorithmOption& option : algorithm.options) {
      options.emplace_back(option.name);
    }
    all.set(algorithm.name,
            Json::Object{{"options", options}, {"values_are_ids", algorithm.values_are_ids}});
  }
  return all.dump();
}

using Integers = nb::ndarray<nb::numpy, std::int64_t, nb::ndim<1>>;

Integers array_of(std::vector<std::int64_t>& values) {
  auto* const kept = new std::vector(std::move(values));
  const nb::capsule owner(
      kept, [](void* vector) noexcept { delete static_cast<std::vector<std::int64_t>*>(vector); });
  return {kept->data(), {kept->size()}, owner};
}

class OpenGraph {
 public:
  OpenGraph(const Path& dataset, std::uint64_t memory_bytes)
      : graph_(dataset),
        cache_(std::make_shared<store::LineCache>(store::PoolOptions{
            .memory_bytes =
                std::min(memory_bytes, graph_.dataset().bytes_on_disk() / 8 * 9 + mebibyte),
            .lanes = 2 * std::thread::hardware_concurrency()})),
        forward_(graph_, Direction::out, cache_),
        backward_(graph_, Direction::in, cache_) {}

  std::string info() const {
    return graph_.info().to_json().set("generation", graph_.dataset().generation()).dump();
  }

  /// The first bytes of one of the dataset's arrays, verified.
  void read(const std::string& name, const Flat<std::uint8_t>& into) const {
    const store::CachedFile file(
        std::make_shared<store::LineCache>(store::PoolOptions{8 * mebibyte}),
        graph_.dataset().array(name));
    if (file.file().offset_of(0) + into.size() > file.file().end_offset()) {
      graph_.dataset().throw_damaged(name + " is too short");
    }
    store::read_bytes(file, 0, std::as_writable_bytes(span_of(into)));
  }

  auto sample(const Flat<const std::int64_t>& seeds, const std::vector<std::int64_t>& fanouts,
              std::uint64_t seed, bool forward) const {
    embed::Neighbourhood found;
    {
      const GilRelease no_gil;
      found = (forward ? forward_ : backward_).sample(span_of(seeds), fanouts, seed, SignalPoll());
    }
    return std::tuple(array_of(found.vertices), array_of(found.centres), array_of(found.neighbours),
                      found.hop_arcs);
  }

 private:
  graph::GraphDataset graph_;
  std::shared_ptr<store::LineCache> cache_;
  embed::Sampler forward_;
  embed::Sampler backward_;
};

}  // namespace

void bind_graph(nb::module_& module) {
  const nb::arg any;
  const auto optional = nb::arg().none();
  module.def("algorithms", describe_algorithms);
  module.def("import_graph", import_graph, any, any, any, optional, optional, optional, optional,
             any, any, optional, any, any, optional, WithoutGil());
  nb::class_<OpenGraph>(module, "OpenGraph")
      .def(nb::init<const Path&, std::uint64_t>())
      .def("info", &OpenGraph::info)
      .def("read", &OpenGraph::read, any, nb::arg().noconvert(), WithoutGil())
      .def("sample", &OpenGraph::sample);
}

}  // namespace oarlock::python
