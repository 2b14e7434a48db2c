// The ids and the attributes are copied, and the edges go through the import's renumbering and
// sort. No list of repeats is sure to add up to a stored sum exactly, so sums are sorted apart.
#include "graph/import/migration/migration.hpp"

#include <algorithm>
#include <bit>

#include "graph/import/disk_space.hpp"
#include "graph/import/migration/version1_graph.hpp"
#include "graph/import/order/renumbering.hpp"
#include "graph/import/sort/key_sorter.hpp"
#include "graph/import/write/adjacency.hpp"
#include "graph/import/write/weight_writer.hpp"
#include "graph/storage/array_reader.hpp"
#include "store/datasets/manifest.hpp"

namespace oarlock::graph {
namespace {

/// Version 1 ran in budgets below the least of an import.
std::uint64_t budget_of(const BuildOptions& options) {
  return std::max(options.memory_bytes, least_build_bytes);
}

void spool_old_edges(const Version1Graph& old, EdgeSpool& edges, Console& console) {
  Progress progress(console, "migrating", old.info().edges);
  old.for_edges(old.info().weighted ? "out_weights" : "",
                [&](std::span<std::uint64_t> ends, std::span<const double> weights) {
                  edges.add(0, ends, weights, true);
                  // Short chains let every shard share in reading them back.
                  if (edges.blocks_in_chain(0) >= 16) edges.end_chain(0);
                  progress.advance(ends.size() / 2);
                });
  edges.close();
}

void write_old_sums(const Version1Graph& old, const ImportResources& space, Numbering& numbering,
                    bool reversed, store::DatasetWriter& dataset) {
  // The sum's bits, the target and the source.
  using Arc = Key<3>;
  KeySorter<Arc> sorter(
      space, space.plan.work_bytes - numbering.memory_bytes() - 3 * ArrayReader::buffer_bytes);
  unsigned shard = 0;
  old.for_edges("out_sums", [&](std::span<std::uint64_t> ends, std::span<const double> sums) {
    numbering.translate(0, {.ids = ends});
    shard = (shard + 1) % space.plan.shards;
    const auto add_from = [&](std::size_t end) {
      sorter.add(shard, 1, [&](std::size_t) {
        return Arc{{std::bit_cast<std::uint64_t>(sums[end / 2]), ends[end ^ 1], ends[end]}};
      });
    };
    for (std::size_t end = 0; end < ends.size(); end += 2) {
      add_from(reversed ? end + 1 : end);
      if (!old.info().directed && ends[end] != ends[end + 1]) add_from(end + 1);
    }
  });
  WeightArray array(dataset, reversed ? "in_sums" : "out_sums");
  sorter.merge(space.plan.merge_bytes() - numbering.memory_bytes(), "merging sums",
               [&](unsigned, std::span<Arc> piece, Turn turn) {
                 std::vector<double> sums(piece.size());
                 std::ranges::transform(piece, sums.begin(), [](const Arc& arc) {
                   return std::bit_cast<double>(arc.words[0]);
                 });
                 turn.take([&] { array.append(sums); });
               });
}

/// Returns the old attributes, with those that describe the new arrays.
GraphInfo write_old_edges(const Version1Graph& old, const ImportResources& space,
                          const BuildOptions& options, bool wide, store::DatasetWriter& dataset) {
  GraphInfo info = old.info();
  EdgeSpool edges(space);
  spool_old_edges(old, edges, space.console);
  RangeNumbering places(0, info.vertices);
  Renumbering renumbering(space, edges, places, budget_of(options), options.order);
  renumbering.write(space.world, dataset);
  write_adjacency(space, edges, renumbering,
                  {.directed = info.directed,
                   .weighted = info.weighted,
                   .wide_vertices = wide,
                   .duplicates = Duplicates::min,
                   .spooled_edges = info.edges},
                  dataset, info);
  if (info.edges != old.info().edges || info.self_loops != old.info().self_loops) {
    old.dataset().throw_damaged("its arcs do not match its manifest");
  }
  if (old.dataset().has_array("out_sums")) {
    write_old_sums(old, space, renumbering, false, dataset);
    if (info.directed) write_old_sums(old, space, renumbering, true, dataset);
  }
  info.order = renumbering.order();
  info.vertex_bytes = wide ? 8 : 4;
  return info;
}

}  // namespace

void check_outside(const std::filesystem::path& original, const std::filesystem::path& dataset) {
  std::error_code absent;
  for (auto place = std::filesystem::weakly_canonical(std::filesystem::absolute(dataset), absent);
       place.has_relative_path(); place = place.parent_path()) {
    if (std::filesystem::equivalent(original, place, absent)) {
      throw_input_error("an import never changes the original; give it a new name outside {}",
                        printable(original.string()));
    }
  }
}

void copy_array(const store::Dataset& from, const std::string& name, store::ArraySink& to) {
  const auto file = from.array(name);
  store::ArrayWriter& copy = to.add_array(name, file->header().type);
  ArrayReader reader(file);
  for (auto bytes = reader.take_some(); !bytes.empty(); bytes = reader.take_some()) {
    copy.append(bytes);
  }
}

bool needs_migration(const std::filesystem::path& dataset) {
  return store::Dataset(dataset, dataset_kind, dataset_version).version() < dataset_version;
}

std::vector<std::filesystem::path> dataset_files(const std::filesystem::path& dataset) {
  std::vector<std::filesystem::path> files{dataset / store::manifest_name};
  for (const auto& entry : std::filesystem::directory_iterator(dataset)) {
    if (store::generation_of(entry.path())) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

GraphInfo migrate_graph(const std::filesystem::path& original, const std::filesystem::path& dataset,
                        const BuildOptions& options, Team& team, Console& console) {
  check_outside(original, dataset);
  const MemoryPlan plan = MemoryPlan::within(budget_of(options), team.size());
  store::DatasetWriter writer(dataset, options.force, dataset_files(original));
  const Version1Graph old(original);
  GraphInfo info = old.info();
  const bool wide = options.wide_vertices || info.vertices > most_narrow_vertices;
  if (options.check_shape) {
    options.check_shape({info.vertices, wide ? 8U : 4U, info.directed, info.weighted});
  }
  const auto scratch = store::scratch_folder(options.scratch, dataset);
  check_disk_space({info.directed, info.weighted, IdRange{0, info.vertices}, info.edges}, dataset,
                   scratch, plan.spill_bytes);
  old.verify_redundant_arrays();
  for (const std::string& name : old.id_arrays()) {
    copy_array(old.dataset(), name, writer);
  }
  {
    store::Spill spill(plan.spill_bytes, scratch);
    World world = World::alone();
    info = write_old_edges(old, {plan, spill, team, console, world}, options, wide, writer);
  }
  writer.commit(dataset_kind, dataset_version, info.to_json());
  return info;
}

}  // namespace oarlock::graph
