// The lone builder's phases are all collective, so this only lends it the ranks and their files.
#include "graph/import/ranks/import_on_ranks.hpp"

#include "graph/import/disk_space.hpp"
#include "graph/import/graph_builder.hpp"
#include "parallel/pipelines/stage_runner.hpp"
#include "ranks/fail_together.hpp"

namespace oarlock::graph {

ImportedOnRanks build_on_ranks(const RankImport& how, const std::filesystem::path& dataset,
                               const BuildOptions& options, const MemoryPlan& plan, Team& team,
                               Console& console, FunctionRef<void(EdgeSink&)> produce) {
  Assembly assembly(how.world, dataset, how.destination, options);
  GraphInfo info;
  // Closing the scratch files first keeps their pages from being written out with the dataset's.
  {
    store::Spill spill(plan.spill_bytes, store::scratch_folder(options.scratch, dataset));
    const ImportResources space{plan, spill, team, console, how.world};
    Segments segments(spill);
    GraphBuilder builder(space, segments, dataset, options);
    produce(builder);
    info = builder.finish();
    for (const std::unique_ptr<Segment>& segment : segments.take()) {
      assembly.write(*segment, spill);
      segment->release();
    }
  }
  assembly.commit(info);
  return {{info, {}}, assembly.arrays(), assembly.host_copy()};
}

ImportedOnRanks import_on_ranks(const RankImport& how, const formats::Inputs& inputs,
                                const ReadOptions& read, const std::filesystem::path& dataset,
                                BuildOptions options, Team& team, Console& console) {
  World& world = how.world;
  // The least that a build takes is within the overhead that a process may have.
  options.memory_bytes =
      std::max(world.all_reduce(options.memory_bytes, Reduction::min), least_build_bytes);
  ranks::fail_together(world, [&] {
    if (world.rank() == 0) options.sources = source_files(inputs, read);
  });
  const MemoryPlan plan = MemoryPlan::within(options.memory_bytes, team.size());
  const auto import = [&](bool cuts_parts) {
    formats::ReadJob context{plan.read_bytes, team.size(), parallel::stage_runner(team), console};
    context.share.cuts_parts = cuts_parts;
    ImportedOnRanks imported =
        build_on_ranks(how, dataset, options, plan, team, console, [&](EdgeSink& sink) {
          read_on_ranks(world, inputs, how.inputs, read, options.scratch.value_or(dataset), context,
                        sink);
        });
    imported.notes = context.notes;
    return imported;
  };
  try {
    return import(true);
  } catch (const formats::BadCut&) {
    console.note(
        fmt::format("the ranks read whole files of {}, since a cut fell inside quotes or text that "
                    "is not UTF-8",
                    formats::name_of(inputs)));
  }
  return import(false);
}

}  // namespace oarlock::graph
