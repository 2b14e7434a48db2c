// Chooses where an import runs, and tells its ranks how.
#include "driver/graph_import.hpp"

#include <algorithm>

#include "base/stopwatch.hpp"
#include "driver/graph.hpp"
#include "driver/job/same_command.hpp"
#include "graph/import/ranks/import_on_ranks.hpp"
#include "graph/storage/pages/arc_page.hpp"
#include "launch/files/files.hpp"
#include "machine/mpi.hpp"
#include "store/datasets/dataset_writer.hpp"

namespace oarlock::driver {
namespace {

WorkloadCall import_call(const ImportRequest& request) {
  RankWords line{{"graph", "import"}};
  line.flag("--force", request.build.force);
  line.add_job(request.job);
  request.add_words(line);
  WorkloadCall call{.name = "graph-import",
                    .words = std::move(line.words),
                    .inputs = positional_inputs(request.inputs),
                    .outputs = {{"", request.dataset}},
                    .writes_dataset = true,
                    .reads_lazily = true};
  if (request.read.vertices) call.inputs.emplace_back("--vertices", *request.read.vertices);
  return call;
}

Json describe_import(const graph::ImportedOnRanks& imported, const std::string& path) {
  const graph::GraphInfo& info = imported.info;
  graph::GraphShape shape{info.vertices, info.vertex_bytes,  info.directed, info.weighted, 0,
                          info.hubs,     info.largest_degree};
  std::uint64_t bytes = 0;
  for (const store::ArrayLayout& array : imported.arrays) {
    bytes += array.bytes_on_disk();
    if (array.name.ends_with("_pages")) shape.pages = std::max(shape.pages, array.shape()[0]);
  }
  return describe_dataset(info, shape, path, bytes);
}

/// Collective, and null but on rank 0.
Json import_here(const ImportRequest& request, World& world) {
  const Stopwatch wall;
  const formats::Inputs files = formats::expand_patterns(request.inputs);
  const std::string name = request.pieces_of.value_or(request.dataset);
  Json report;
  if (world.size() > 1 &&
      !world.all_reduce(world.rank() == 0 && graph::starts_with_dataset(files))) {
    const graph::RankImport ranks{
        world, request.pieces_of ? graph::DatasetLocation::pieces : graph::DatasetLocation::shared};
    report = request.with_builder(world, [&](const auto& options, auto& team, auto& console) {
      return describe_import(graph::import_on_ranks(ranks, files, request.read, request.dataset,
                                                    options, team, console),
                             name);
    });
  } else if (world.rank() == 0) {
    request.with_builder([&](const auto& options, auto& team, auto& console) {
      graph::import_graph(files, request.read, request.dataset, options, team, console);
    });
    report = describe_dataset(request.dataset).set("dataset", name);
  }
  if (world.rank() != 0) return {};
  return report.set("ranks", world.size()).set("wall_seconds", wall.seconds());
}

Json import_on_local_ranks(const ImportRequest& request, WorkloadCall call) {
  if (!request.job.launched.mpi_choice) machine::choose_mpi(machine::System::current());
  for (const auto& [flag, location] : call.inputs) {
    call.words.push_back(flag.empty() ? location : fmt::format("{}={}", flag, location));
  }
  call.words.push_back(request.dataset);
  return run_on_ranks(request.job, std::move(call.words));
}

}  // namespace

WorkloadResult import_graph(const ImportRequest& request) {
  const Stopwatch wall;
  const JobOptions& job = request.job;
  if (job.report_to) {
    serve_as_rank(job, [&] {
      World world;
      return import_here(request, world);
    });
    return {};
  }
  const WorkloadCall call = import_call(request);
  try {
    if (must_be_submitted(job, call)) return {.job = submit_workload(job, call)};
    World world = job.in_process ? World::alone() : World();
    check_same_command(call, world);
    // Ranks would leave standard input or a dataset to one of them, which then has a part of the
    // threads.
    const bool has_pipe = std::ranges::any_of(
        call.inputs, [](const auto& input) { return formats::is_stream(input.second); });
    if (world.size() > 1 || job.ranks.value_or(1) == 1 || has_pipe ||
        graph::starts_with_dataset(formats::expand_patterns(request.inputs)))
      return {import_here(request, world)};
    return {import_on_local_ranks(request, call).set("wall_seconds", wall.seconds())};
  } catch (...) {
    // Ranks that are killed cannot remove what they have written so far.
    if (!launch::is_uri(request.dataset)) store::remove_abandoned_files(request.dataset);
    throw;
  }
}

}  // namespace oarlock::driver
