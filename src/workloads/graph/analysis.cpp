// Checks the arguments and the budget, runs an algorithm on the CPU or a GPU, and reports on it.
#include "graph/analysis.hpp"

#include <algorithm>

#include "base/stopwatch.hpp"
#include "graph/arguments.hpp"
#include "graph/gpu/gpu_algorithms.hpp"
#include "store/gpu/devices/fallback.hpp"

namespace oarlock::graph {
namespace {

Footprint footprint_of(const GraphShape& graph, const Analysis& analysis) {
  return analysis.algorithm->footprint(analysis.arguments, graph.weighted);
}

store::GpuNeeds gpu_use_of(const GraphDataset& graph, const Analysis& analysis,
                           std::uint64_t memory_bytes) {
  const Algorithm& algorithm = *analysis.algorithm;
  const GpuAlgorithm* const on_gpu = find_gpu_algorithm(algorithm.name);
  if (on_gpu == nullptr) return {.obstacle = algorithm.name + " has no GPU kernel"};
  for (const auto& [name, text] : analysis.arguments) {
    if (std::ranges::count(on_gpu->options, name) == 0)
      return {.obstacle = fmt::format("the GPU kernel of {} takes no --{}", algorithm.name, name)};
    if (analysis.arguments.list(name).size() > 1)
      return {.obstacle = fmt::format("the GPU kernel of {} takes one --{}", algorithm.name, name)};
  }
  if (const std::uint64_t least = least_memory_bytes(graph.shape(), analysis);
      memory_bytes < least) {
    return {.obstacle =
                fmt::format("on GPUs each rank keeps all vertices, which takes {} of --memory",
                            format_size(least))};
  }
  return {.state_bytes = on_gpu->state_bytes(graph),
          .obstacle = graph.vertex_bytes() > 4 ? "the GPU kernels take under 2^32 vertices" : ""};
}

VertexValues values_of(const AlgorithmResult& result) {
  const auto collect = []<class Values>(const Values& of) -> VertexValues {
    if constexpr (std::is_same_v<Values, Depths>) {
      return detail::DepthValues{of.values.values()};
    } else {
      return of.values();
    }
  };
  return std::visit(collect, result.values);
}

/// A vertex among those of highest value, which come first, and the lower id first among equals.
struct Ranked {
  static constexpr std::size_t shown = 10;

  double negated_value;
  std::uint64_t place;

  auto operator<=>(const Ranked&) const = default;
};

template <class Values>
void add_top_vertices(const Values& values, Range vertices, const VertexIds& ids,
                      std::vector<Ranked>& top) {
  // Only a vertex that may be among them needs its place.
  std::vector<std::uint64_t> places;
  Range known;
  for (const std::uint64_t vertex : vertices) {
    const double negated = -static_cast<double>(values[vertex]);
    if (top.size() == Ranked::shown && negated > top.back().negated_value) continue;
    if (!known.contains(vertex)) {
      known = {vertex, std::min(vertex + 1024, vertices.last)};
      places.resize(known.size());
      ids.places_from(vertex, places);
    }
    const Ranked entry{negated, places[vertex - known.first]};
    if (top.size() == Ranked::shown && !(entry < top.back())) continue;
    top.insert(std::upper_bound(top.begin(), top.end(), entry), entry);
    if (top.size() > Ranked::shown) top.pop_back();
  }
}

/// Collective, and empty but on rank 0.
Json::List top_vertices(Engine& engine, const VertexValues& all, const std::string& value_name) {
  std::vector<Ranked> top;
  bool are_whole = false;
  const auto find = [&]<class Values>(const Values& values) {
    if constexpr (requires { values[0] + 0.0; }) {
      are_whole = std::is_integral_v<typename Values::value_type>;
      for (const Range run : engine.own().runs) {
        add_top_vertices(values, run, engine.ids(), top);
      }
    }
  };
  std::visit(find, all);
  top = engine.context().world.gather(top);
  std::sort(top.begin(), top.end());
  Json::List list;
  for (const auto [negated, place] : std::span(top).first(std::min(top.size(), Ranked::shown))) {
    const Json value = are_whole ? Json(static_cast<std::uint64_t>(-negated)) : Json(-negated);
    list.emplace_back(Json::Object{{"id", engine.ids().id_of(place)}, {value_name, value}});
  }
  return list;
}

Json json_of(const AlgorithmResult::Figure& figure) {
  const auto convert = []<class Value>(const Value& value) -> Json {
    if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
      return Json::List(value.begin(), value.end());
    } else {
      return value;
    }
  };
  return std::visit(convert, figure);
}

ValueOutput output_of(const Analysis& analysis) {
  using Form = ValueOutput::Form;
  return {.path = *analysis.output,
          .column = analysis.algorithm->value_name,
          .form = analysis.as_array   ? Form::array
                  : analysis.as_parts ? Form::parts
                                      : Form::table,
          .force = analysis.force};
}

}  // namespace

std::uint64_t least_memory_bytes(const GraphShape& graph, const Analysis& analysis,
                                 unsigned ranks) {
  return least_memory_bytes(graph, footprint_of(graph, analysis), ranks);
}

void check_budget(const GraphShape& graph, const Analysis& analysis, std::uint64_t memory_bytes,
                  RankCounts ranks) {
  const std::uint64_t least = least_memory_bytes(graph, analysis, ranks.in_all);
  if (memory_bytes >= least) return;
  // Before the edges are sorted, any vertex may turn out to have an edge to all.
  GraphShape worst = graph;
  if (graph.pages == 0) worst.largest_degree = graph.vertices;
  const std::uint64_t enough = least_memory_bytes(worst, analysis, ranks.in_all);
  throw_input_error(
      "a budget of {} is too small: {} keeps {} for {} vertices{}; pass --memory {} or more",
      format_size(memory_bytes * ranks.on_host), analysis.algorithm->name, format_size(least),
      format_count(divide_up(graph.vertices, ranks.in_all)),
      ranks.in_all > 1 ? fmt::format(" in each of {} ranks", ranks.in_all) : "",
      format_size_flag(enough * ranks.on_host));
}

void check_analysis(const GraphDataset& graph, const Analysis& analysis, std::uint64_t memory_bytes,
                    RankCounts ranks) {
  check_graph(graph, *analysis.algorithm, analysis.arguments);
  check_vertices(VertexIds(graph, 0, 1), *analysis.algorithm, analysis.arguments);
  check_budget(graph.shape(), analysis, memory_bytes, ranks);
}

Json analyse_with(Engine& engine, const Analysis& analysis, ValuesInMemory* kept) {
  GraphContext& context = engine.context();
  const Algorithm& algorithm = *analysis.algorithm;
  const std::uint64_t read_before = kept != nullptr ? engine.bytes_read() : 0;
  Graph graph(engine);
  const Arguments arguments = with_files_read(engine, algorithm, analysis.arguments);
  const std::uint64_t sent_before = context.world.bytes_sent();
  const Stopwatch stopwatch;
  const auto compute =
      context.gpu.device ? find_gpu_algorithm(algorithm.name)->compute : algorithm.compute;
  AlgorithmResult result = compute(graph, arguments);
  const double elapsed = stopwatch.seconds();
  const std::uint64_t sent = context.world.all_reduce(context.world.bytes_sent() - sent_before);
  if (kept == nullptr) engine.close_arcs();
  engine.mirrors().shrink_to(0);
  if (algorithm.summarise != nullptr) algorithm.summarise(graph, arguments, result);

  const double loading = context.world.all_reduce(context.load_seconds, Reduction::max);
  // A list in braces would be copied, which counts in a call on a small graph.
  Json::Object report;
  report.reserve(16 + result.figures.size());
  report.emplace_back("algorithm", algorithm.name);
  report.emplace_back("vertices", graph.vertices());
  report.emplace_back("edges", graph.edges());
  report.emplace_back("ranks", context.world.size());
  report.emplace_back("threads", context.team.size());
  report.emplace_back("device", context.gpu.device ? context.gpu.name : "cpu");
  report.emplace_back("seconds", std::max(elapsed - loading, 0.0));
  report.emplace_back("load_seconds", loading);
  for (const auto& [key, figure] : result.figures) {
    report.emplace_back(key, json_of(figure));
  }
  const VertexValues values = values_of(result);
  if (algorithm.shows_top)
    report.emplace_back("top", top_vertices(engine, values, algorithm.value_name));
  if (analysis.output) {
    write_values(engine, values, output_of(analysis));
  } else if (kept != nullptr) {
    kept->array = copy_values(engine, values, kept->ids);
  }
  report.emplace_back("bytes_read", context.world.all_reduce(engine.bytes_read() - read_before));
  report.emplace_back("bytes_sent", sent);
  return context.world.rank() == 0 ? Json(std::move(report)) : Json();
}

Json run_analysis(const GraphDataset& graph, const Analysis& analysis, const machine::Share& share,
                  World& world, Console& console, const StorageOptions& storage) {
  check_same_graph(graph, analysis.hosts_have_copies, world);
  check_analysis(graph, analysis, share.memory_bytes, {world.size(), world.ranks_on_host()});
  const machine::Share afforded =
      afford_workers(share, least_memory_bytes(graph.shape(), analysis, world.size()));
  Team team({.threads = afforded.threads});
  const auto run_on = [&](const store::ChosenGpu& gpu) {
    Engine engine({graph, world, team, console, afforded.memory_bytes, storage, gpu, true},
                  footprint_of(graph.shape(), analysis));
    return analyse_with(engine, analysis);
  };
  return store::run_with_fallback(
      store::choose_gpu(analysis.gpu, gpu_use_of(graph, analysis, share.memory_bytes),
                        store::GpuPeers(world), storage.load_gpus, console),
      console, run_on);
}

}  // namespace oarlock::graph
