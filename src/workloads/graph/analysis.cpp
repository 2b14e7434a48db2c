// Checks the arguments and the budget, runs an algorithm on the CPU or a GPU, and reports on it.
#include "graph/analysis.hpp"

#include <algorithm>

#include "base/stopwatch.hpp"
#include "graph/engine/write_values.hpp"
#include "graph/gpu/gpu_kernels.hpp"
#include "store/gpu/fallback.hpp"

namespace oarlock::graph {
namespace {

Footprint footprint_of(const GraphShape& graph, const Analysis& analysis) {
  return analysis.algorithm->footprint(analysis.arguments, graph.weighted);
}

store::GpuUse gpu_use_of(const GraphDataset& graph, const Algorithm& algorithm) {
  const GpuAlgorithm* const on_gpu = find_gpu_algorithm(algorithm.name);
  if (on_gpu == nullptr) return {.obstacle = algorithm.name + " has no GPU kernel"};
  return {.state_bytes = on_gpu->state_bytes(graph),
          .obstacle = graph.vertex_bytes() > 4 ? "the GPU kernels take under 2^32 vertices" : ""};
}

/// Collective: those of all vertices.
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

/// The ten vertices of highest value, the lower id first among equals.
Json::List top_vertices(const VertexValues& all, const VertexIds& ids,
                        const std::string& value_name) {
  constexpr std::size_t shown = 10;
  Json::List list;
  const auto find = [&]<class Values>(const Values& values) {
    if constexpr (requires { double{values[0]}; }) {
      // Negated values and places, ascending. Only a vertex that may be among them needs its place.
      std::vector<std::pair<double, std::uint64_t>> top;
      std::vector<std::uint64_t> places;
      Range known;
      for (std::uint64_t vertex = 0; vertex < values.size(); ++vertex) {
        if (top.size() == shown && -values[vertex] > top.back().first) continue;
        if (!known.contains(vertex)) {
          known = {vertex, std::min(vertex + 1024, values.size())};
          places.resize(known.size());
          ids.places_from(vertex, places);
        }
        const std::pair<double, std::uint64_t> entry(-values[vertex], places[vertex - known.first]);
        if (top.size() == shown && !(entry < top.back())) continue;
        top.insert(std::ranges::upper_bound(top, entry), entry);
        if (top.size() > shown) top.pop_back();
      }
      for (const auto& [negated, place] : top) {
        list.emplace_back(Json::Object{{"id", ids.id_of(place)}, {value_name, -negated}});
      }
    }
  };
  std::visit(find, all);
  return list;
}

void write_output(Engine& engine, const Analysis& analysis, const VertexValues& values) {
  OutputFile output(*analysis.output, analysis.force);
  if (analysis.as_array) {
    write_array(engine, values, output);
  } else {
    write_values(engine, values, output, {*analysis.output, analysis.algorithm->value_name});
  }
  output.commit();
}

Json run_and_report(Engine& engine, const Analysis& analysis) {
  Job& job = engine.job();
  const Algorithm& algorithm = *analysis.algorithm;
  Graph graph(engine);
  const Stopwatch stopwatch;
  const auto compute =
      job.gpu.device ? find_gpu_algorithm(algorithm.name)->compute : algorithm.compute;
  AlgorithmResult result = compute(graph, analysis.arguments);
  const bool needs_values = analysis.output || algorithm.shows_top;
  const VertexValues values = needs_values ? values_of(result) : VertexValues();
  const double elapsed = stopwatch.seconds();
  engine.close_arcs();
  if (algorithm.summarise != nullptr) algorithm.summarise(graph, analysis.arguments, result);

  const double loading = job.world.all_reduce(job.load_seconds, Reduction::max);
  job.bytes_read = job.world.all_reduce(job.bytes_read);
  if (job.world.rank() != 0) return {};
  Json report = Json::Object{{"algorithm", algorithm.name},
                             {"vertices", graph.vertices()},
                             {"edges", graph.edges()},
                             {"ranks", job.world.size()},
                             {"threads", job.team.size()},
                             {"device", job.gpu.device ? job.gpu.name : "cpu"},
                             {"seconds", std::max(elapsed - loading, 0.0)},
                             {"load_seconds", loading}};
  for (const auto& [key, figure] : result.figures) {
    report.set(key, std::visit([](const auto& value) { return Json(value); }, figure));
  }
  if (algorithm.shows_top)
    report.set("top", top_vertices(values, engine.ids(), algorithm.value_name));
  if (analysis.output) write_output(engine, analysis, values);
  return report.set("bytes_read", job.bytes_read);
}

}  // namespace

std::uint64_t least_memory_bytes(const GraphShape& graph, const Analysis& analysis) {
  return least_memory_bytes(graph, footprint_of(graph, analysis));
}

void check_budget(const GraphShape& graph, const Analysis& analysis, std::uint64_t memory_bytes,
                  unsigned ranks_on_host) {
  const std::uint64_t least = least_memory_bytes(graph, analysis);
  if (memory_bytes >= least) return;
  throw_input_error(
      "a budget of {} is too small: {} keeps {} for {} vertices{}; pass --memory {} or more",
      format_size(memory_bytes * ranks_on_host), analysis.algorithm->name, format_size(least),
      format_count(graph.vertices),
      ranks_on_host > 1 ? fmt::format(" in each of {} ranks", ranks_on_host) : "",
      format_size_flag(least * ranks_on_host));
}

void check_arguments(const GraphDataset& graph, const Algorithm& algorithm,
                     const Arguments& arguments) {
  const GraphInfo& info = graph.info();
  const Weights weights = algorithm.footprint(arguments, info.weighted).weights;
  if (weights != Weights::ignored && !info.weighted) {
    throw InputError(
        "--weighted needs weights, and the graph has none; see --weight, or count repeated edges "
        "with --duplicates sum");
  }
  graph.check_weights(weights);
  if (weights != Weights::ignored && !info.negative_weight_at.empty()) {
    throw_input_error("{}: the weight is negative, and {} needs weights of 0 or more",
                      info.negative_weight_at, algorithm.name);
  }
  for (const auto& [name, text] : arguments) {
    const auto option = std::ranges::find(algorithm.options, name, &AlgorithmOption::name);
    if (option == algorithm.options.end())
      throw_input_error("{} has no option {}", algorithm.name, printable(name));
    if (option->kind == AlgorithmOption::Kind::flag && !text.empty())
      throw_input_error("{} is a flag, which takes no value", name);
    if (option->kind == AlgorithmOption::Kind::count && arguments.number(name) > option->most)
      throw_input_error("{} must be at most {}", name, option->most);
    if (option->kind == AlgorithmOption::Kind::vertex && !VertexIds(graph, 0, 1).find(text)) {
      throw_input_error("the graph has no vertex {}; give --{} an id as the input spells it",
                        printable(text), name);
    }
  }
}

void check_analysis(const GraphDataset& graph, const Analysis& analysis, std::uint64_t memory_bytes,
                    unsigned ranks_on_host) {
  check_arguments(graph, *analysis.algorithm, analysis.arguments);
  check_budget(graph.shape(), analysis, memory_bytes, ranks_on_host);
}

Json run_analysis(const GraphDataset& graph, const Analysis& analysis, const machine::Share& share,
                  World& world, Console& console, const Storage& storage) {
  check_same_graph(graph, analysis.hosts_have_copies, world);
  check_analysis(graph, analysis, share.memory_bytes, world.ranks_on_host());
  const machine::Share afforded =
      afford_workers(share, least_memory_bytes(graph.shape(), analysis));
  Team team({.threads = afforded.threads});
  const auto run_on = [&](const store::Gpu& gpu) {
    Engine engine({graph, world, team, console, afforded.memory_bytes, storage, gpu},
                  footprint_of(graph.shape(), analysis));
    return run_and_report(engine, analysis);
  };
  return store::run_with_fallback(
      store::choose_gpu(analysis.gpu, gpu_use_of(graph, *analysis.algorithm),
                        store::GpuPeers(world), storage.load_gpus, console),
      console, run_on);
}

}  // namespace oarlock::graph
