// The new edges are imported on their own, as a temporary dataset. Its arcs are then given the old
// dataset's numbers, sorted, and merged into the old lists.
#include <ranges>

#include "graph/import/disk_space.hpp"
#include "graph/import/merge/merge.hpp"
#include "graph/import/merge/merged_ids.hpp"
#include "graph/import/merge/merged_lists.hpp"
#include "graph/import/migration/migration.hpp"
#include "graph/import/sort/key_sorter.hpp"
#include "store/datasets/dataset_writer.hpp"
#include "store/datasets/import_cache.hpp"

namespace oarlock::graph {
namespace {

/// A sorted arc: the bits of its sum and of its least weight, as far as it has words for them, and
/// then its source above its target.
template <std::size_t Words>
struct AddedArcs {
  using Arc = Key<Words>;

  store::Spill& spill;
  store::Extent extent;

  std::uint64_t size() const { return extent.bytes / sizeof(Arc); }
  void read(std::uint64_t first, std::span<Arc> into) const {
    spill.read(extent.address + first * sizeof(Arc), std::as_writable_bytes(into));
  }
  /// How many leave vertices below that one.
  std::uint64_t count_below(std::uint64_t vertex) const {
    const auto is_below = [&](std::uint64_t at) {
      Arc arc{};
      read(at, {&arc, 1});
      return arc.words.back() >> 32U < vertex;
    };
    const auto all = std::views::iota(std::uint64_t{0}, size());
    return static_cast<std::uint64_t>(std::ranges::partition_point(all, is_below) - all.begin());
  }
};

/// The lists of some vertices among AddedArcs, as a side of a ListMerger.
template <class V, std::size_t Words>
class AddedLists {
 public:
  AddedLists(const AddedArcs<Words>& arcs, Range vertices)
      : arcs_(arcs), unread_(arcs.count_below(vertices.first), arcs.count_below(vertices.last)) {}

  ListPart<V> next() {
    if (taken_ == held_.size()) {
      if (unread_.empty()) return {};
      held_.resize(std::min<std::size_t>(unread_.size(), 2048));
      arcs_.read(unread_.first, held_);
      unread_.first += held_.size();
      taken_ = 0;
    }
    const std::uint64_t vertex = held_[taken_].words.back() >> 32U;
    targets_.clear();
    least_.clear();
    sums_.clear();
    for (; taken_ < held_.size() && held_[taken_].words.back() >> 32U == vertex; ++taken_) {
      const auto& words = held_[taken_].words;
      targets_.push_back(static_cast<std::uint32_t>(words.back()));
      if constexpr (Words > 1) {
        least_.push_back(std::bit_cast<double>(words[Words - 2]));
        sums_.push_back(std::bit_cast<double>(words[0]));
      }
    }
    return {vertex, targets_, least_.data(), sums_.data()};
  }

 private:
  const AddedArcs<Words>& arcs_;
  Range unread_;
  std::vector<Key<Words>> held_;
  std::size_t taken_ = 0;
  std::vector<V> targets_;
  std::vector<double> least_;
  std::vector<double> sums_;
};

struct Addition {
  const ImportResources& space;
  const GraphDataset& old;
  const GraphDataset& added;
  std::span<const std::uint32_t> numbers;
  const GraphInfo& info;
  store::ArraySink& dataset;

  template <std::size_t Words>
  AddedArcs<Words> sort_added(Direction direction) const {
    const std::uint64_t memory_bytes = space.plan.merge_bytes() / 3;
    KeySorter<Key<Words>> sorter(
        space,
        std::min(memory_bytes, (added.arcs() + 4096) * sizeof(Key<Words>) * space.plan.shards));
    const std::vector<Range> tasks = merge_tasks(added, {direction}, added.info().vertices, 32);
    space.for_tasks(tasks.size(), "sort added edges", [&](unsigned shard, std::uint64_t task) {
      StoredLists<std::uint32_t> lists(added, direction, tasks[task],
                                       Words > 1 && added.info().weighted);
      for (auto part = lists.next(); !part.targets.empty(); part = lists.next()) {
        sorter.add(shard, part.targets.size(), [&](std::size_t at) {
          Key<Words> arc{};
          if constexpr (Words > 1) {
            arc.words[0] = std::bit_cast<std::uint64_t>(part.sums[at]);
            arc.words[Words - 2] = std::bit_cast<std::uint64_t>(part.least[at]);
          }
          arc.words.back() = std::uint64_t{numbers[part.vertex]} << 32U | numbers[part.targets[at]];
          return arc;
        });
      }
    });
    const AddedArcs<Words> arcs{space.spill,
                                space.spill.reserve(sorter.finish() * sizeof(Key<Words>))};
    std::uint64_t next = arcs.extent.address;
    sorter.merge(memory_bytes, "sorting added edges",
                 [&](unsigned, std::span<Key<Words>> piece, Turn turn) {
                   std::uint64_t address = 0;
                   turn.take([&] { address = std::exchange(next, next + piece.size_bytes()); });
                   space.spill.write(address, std::as_bytes(piece));
                 });
    return arcs;
  }

  template <class V, std::size_t Words>
  ListCounts write_as(Direction direction) const {
    const AddedArcs<Words> arcs = sort_added<Words>(direction);
    const auto sides_of = [&](Range vertices) {
      return std::pair(StoredLists<V>(old, direction, vertices, info.weighted),
                       AddedLists<V, Words>(arcs, vertices));
    };
    return write_merged_lists<V>(space, old, {direction}, sides_of, old.arcs() + arcs.size(), info,
                                 direction == Direction::out ? "out" : "in", dataset);
  }

  ListCounts write(Direction direction) const {
    const auto with_vertices = [&]<class V>(V) {
      if (!info.weighted) return write_as<V, 1>(direction);
      return added.dataset().has_array("out_sums") ? write_as<V, 3>(direction)
                                                   : write_as<V, 2>(direction);
    };
    return info.vertex_bytes == 4 ? with_vertices(std::uint32_t{}) : with_vertices(std::uint64_t{});
  }
};

/// Gives `read` and `build` the choices with which `old` was imported.
void read_alike(const GraphDataset& old, ReadOptions& read, BuildOptions& build) {
  const GraphInfo& info = old.info();
  const std::string name = printable(old.dataset().folder().string());
  if (info.directed ? read.undirected : read.directed) {
    throw_input_error(
        "{} is {}directed, and so are the edges that are added to it; leave out --{}directed", name,
        info.directed ? "" : "un", info.directed ? "un" : "");
  }
  const Duplicates kept =
      info.duplicates.value_or(info.merged_edges == 0 ? Duplicates::both : Duplicates::min);
  if (build.duplicates != Duplicates::both && build.duplicates != kept)
    throw_input_error("{} has its own rule for repeated edges; leave out --duplicates", name);
  if (read.text_ids && info.ids != IdKind::text)
    throw_input_error("{} has integer ids; leave out --ids", name);
  read.undirected = !info.directed;
  read.text_ids = info.ids == IdKind::text;
  build = {.memory_bytes = build.memory_bytes,
           .scratch = build.scratch,
           .duplicates = kept,
           .force = true,
           .order = VertexOrder::ids};
}

void check_alike(const GraphDataset& old, const GraphInfo& added, const std::string& source) {
  const GraphInfo& info = old.info();
  const std::string name = printable(old.dataset().folder().string());
  if (added.directed != info.directed) {
    throw_input_error(
        "{} is directed, and {} says that its edges are not; pass --directed, or import both "
        "sources together",
        name, source);
  }
  if (added.ids == IdKind::text && info.ids != IdKind::text) {
    throw_input_error(
        "{} has integer ids, and some in {} are text; correct those, or import both sources "
        "together",
        name, source);
  }
  const bool had_weights = info.weighted && !info.weights_are_counts;
  if (added.edges > 0 && (added.weighted && !added.weights_are_counts) != had_weights) {
    throw_input_error("{} has {}weights, and {} has {}", name, had_weights ? "" : "no ", source,
                      had_weights ? "none; add them, or choose their column with --weight"
                                  : "some; pass --weight none");
  }
  if (added.vertex_bytes != 4 || info.vertices > most_narrow_vertices)
    throw InputError("a merge gives at most 2^32 - 2 vertices; import all the sources together");
}

}  // namespace

Imported add_edges(const std::filesystem::path& original, const formats::Inputs& inputs,
                   ReadOptions read, const std::filesystem::path& dataset,
                   const BuildOptions& options, Team& team, Console& console) {
  check_outside(original, dataset);
  const MemoryPlan plan = MemoryPlan::within(options.memory_bytes, team.size());
  std::vector<std::filesystem::path> sources = source_files(inputs, read);
  std::ranges::copy(dataset_files(original), std::back_inserter(sources));
  store::DatasetWriter writer(dataset, options.force, sources);
  const GraphDataset old(original);
  BuildOptions alike = options;
  read_alike(old, read, alike);
  Imported imported;
  const store::CachedImport temporary = store::ImportCache().import_temporary(
      formats::name_of(inputs), [&](const std::filesystem::path& folder) {
        imported = import_graph(inputs, read, folder, alike, team, console);
      });
  const GraphDataset added(temporary.path());
  check_alike(old, added.info(), formats::name_of(inputs));
  // The work area is over half of the budget, and the numbers may take a third of that.
  if (const std::uint64_t bytes = added.info().vertices * merged_id_bytes;
      3 * bytes > plan.work_bytes) {
    throw_input_error(
        "a budget of {} is too small to add edges with {} vertices; pass --memory {} or more",
        format_size(options.memory_bytes), format_count(added.info().vertices),
        format_size_flag(8 * bytes));
  }

  GraphInfo info = old.info();
  if (info.duplicates || info.merged_edges == 0) info.duplicates = alike.duplicates;
  if (info.negative_weight_at.empty()) info.negative_weight_at = added.info().negative_weight_at;
  const std::vector<std::uint32_t> numbers = write_merged_ids(old, added, writer, info);
  {
    store::Spill spill(plan.spill_bytes, store::scratch_folder(options.scratch, dataset));
    World world = World::alone();
    const ImportResources space{plan, spill, team, console, world};
    const Addition addition{space, old, added, numbers, info, writer};
    const ListCounts out = addition.write(Direction::out);
    describe_lists(out, info.directed ? addition.write(Direction::in) : ListCounts(), info);
  }
  info.merged_edges +=
      added.info().merged_edges + old.info().edges + added.info().edges - info.edges;
  writer.commit(dataset_kind, dataset_version, info.to_json());
  return {info, imported.notes};
}

}  // namespace oarlock::graph
