// Contracts in any budget and on any ranks. Each vertex adds up its edges to each group. Those sums
// are sorted as in an import, which takes them to the rank that owns their source's group, and
// brings the sums of two groups together.
#include "graph/engine/derived/contraction.hpp"
#include "graph/import/sort/key_sorter.hpp"

namespace oarlock::graph {
namespace {

static_assert(LabelTally::contraction_bytes == least_build_bytes);

/// An arc between groups as a key: its source, its target and its weight. One word holds a weight
/// only up to most_weight(), and a greater one takes several keys.
template <std::size_t Words>
struct GroupArcCodec {
  unsigned group_bits;

  unsigned weight_bits() const { return Words == 1 ? 64 - 2 * group_bits : 0; }
  std::uint64_t most_weight() const {
    return Words == 1 ? (std::uint64_t{1} << weight_bits()) - 1 : UINT64_MAX;
  }
  Key<Words> make(std::uint64_t source, std::uint64_t target, std::uint64_t weight) const {
    Key<Words> key{{weight}};
    key.words.back() |= (source << group_bits | target) << weight_bits();
    return key;
  }
  std::uint64_t ends(const Key<Words>& key) const { return key.words.back() >> weight_bits(); }
  std::uint64_t weight(const Key<Words>& key) const { return key.words[0] & most_weight(); }
  std::uint64_t source(std::uint64_t ends) const { return ends >> group_bits; }
  std::uint32_t target(std::uint64_t ends) const {
    return static_cast<std::uint32_t>(ends & ((std::uint64_t{1} << group_bits) - 1));
  }
};

/// Adds up sorted pieces. The last arc so far stays open, since the next piece may repeat it.
template <std::size_t Words>
class GroupArcWriter {
 public:
  GroupArcWriter(GroupArcCodec<Words> codec, const MemoryPlan& plan, SpilledAdjacency& into)
      : codec_(codec), into_(into) {
    for (unsigned worker = 0; worker < plan.shards; ++worker) {
      pieces_.push_back({Buffer<ListStart>(plan.piece_items),
                         Buffer<std::uint32_t>(plan.piece_items),
                         Buffer<double>(plan.piece_items)});
    }
  }

  void consume(unsigned worker, std::span<const Key<Words>> keys, Turn turn) {
    const auto& [lists, targets, weights] = pieces_[worker];
    const GroupArcCodec<Words> codec = codec_;
    std::size_t list_count = 0;
    std::size_t count = 0;
    std::uint64_t before = UINT64_MAX;
    std::uint64_t sum = 0;
    // Without branches, since repeats and the ends of lists are hard to predict.
    for (const Key<Words>& key : keys) {
      const std::uint64_t ends = codec.ends(key);
      lists[list_count] = {codec.source(ends), count};
      list_count += codec.source(ends) != codec.source(before) ? 1 : 0;
      count += ends != before ? 1 : 0;
      sum = (ends != before ? 0 : sum) + codec.weight(key);
      targets[count - 1] = codec.target(ends);
      weights[count - 1] = static_cast<double>(static_cast<std::int64_t>(sum));
      before = ends;
    }
    std::uint64_t first_arc = 0;
    turn.take([&] {
      if (open_ && open_->ends == codec.ends(keys[0])) {
        weights[0] += open_->weight;
        into_.retract();
      } else {
        close();
      }
      first_arc = into_.extend(lists.span().first(list_count), count);
      open_ = {before, first_arc + count - 1, weights[count - 1]};
    });
    into_.write<std::uint32_t>(first_arc, targets.span().first(count - 1), weights.data());
  }

  void close() {
    if (!open_) return;
    const std::uint32_t target = codec_.target(open_->ends);
    into_.write<std::uint32_t>(open_->arc, {&target, 1}, &open_->weight);
  }

 private:
  struct Piece {
    Buffer<ListStart> lists;
    Buffer<std::uint32_t> targets;
    Buffer<double> weights;
  };
  struct OpenArc {
    std::uint64_t ends;
    std::uint64_t arc;
    double weight;
  };

  GroupArcCodec<Words> codec_;
  SpilledAdjacency& into_;
  std::vector<Piece> pieces_;
  std::optional<OpenArc> open_;
};

/// Gives `groups` its arcs. `total` bounds the sum of their weights.
template <std::size_t Words>
void contract_arcs(TallyTables& tables, const std::uint32_t* group_of, GroupArcCodec<Words> codec,
                   double total, Engine& groups) {
  Engine& engine = tables.engine();
  GraphContext& context = engine.context();
  // Longer runs than these leave the processor's caches, and sort no faster.
  const std::uint64_t run_bytes = std::uint64_t{context.team.size()} * 16 * mebibyte;
  const std::uint64_t key_bytes = context.graph.arcs() / context.world.size() * sizeof(Key<Words>);
  const std::uint64_t more = std::min(engine.spare_bytes() / 3, 2 * run_bytes + key_bytes);
  const auto least_charge = engine.charge(least_build_bytes);
  const auto more_charge = engine.borrow(more);
  const std::uint64_t planned = std::min(more, 2 * run_bytes);
  MemoryPlan plan = MemoryPlan::within(least_build_bytes + planned, context.team.size());
  plan.spill_bytes += more - planned;
  store::Spill spill(plan.spill_bytes, engine.scratch());
  Console silent;
  const ImportResources space{plan, spill, context.team, silent, context.world};

  std::vector<Key<Words>> splitters;
  for (unsigned rank = 1; rank < context.world.size(); ++rank) {
    splitters.push_back(codec.make(
        VertexPartition::even_start(groups.vertices(), rank, context.world.size()), 0, 0));
  }
  KeySorter<Key<Words>> sorter(space, plan.work_bytes, std::move(splitters));
  struct alignas(64) Guard {
    std::mutex mutex;
  };
  std::vector<Guard> guards(plan.shards);
  struct alignas(64) Stage {
    std::vector<Key<Words>> keys;
  };
  std::vector<Stage> staged(context.team.size());
  const auto flush = [&](unsigned worker) {
    std::vector<Key<Words>>& keys = staged[worker].keys;
    const std::scoped_lock lock(guards[worker % plan.shards].mutex);
    sorter.add(worker % plan.shards, keys.size(), [&](std::size_t at) { return keys[at]; });
    keys.clear();
  };
  Graph graph(engine);
  tables.visit(graph.all(), group_of,
               [&](unsigned worker, std::uint64_t vertex, const Tally& tally) {
                 const std::uint32_t source = group_of[vertex];
                 if (source == LabelTally::no_group) return;
                 std::vector<Key<Words>>& keys = staged[worker].keys;
                 for (const LabelWeight& edges : tally.labels) {
                   if (edges.label == source || edges.label >= groups.vertices()) continue;
                   for (auto left = static_cast<std::uint64_t>(edges.weight); left > 0;) {
                     const std::uint64_t part = std::min(left, codec.most_weight());
                     keys.push_back(codec.make(source, edges.label, part));
                     if (keys.size() == 2048) flush(worker);
                     left -= part;
                   }
                 }
               });
  for (unsigned worker = 0; worker < context.team.size(); ++worker) {
    flush(worker);
  }

  const std::uint64_t most_arcs =
      std::min(sorter.finish(), groups.own().size() * groups.vertices());
  const auto arcs =
      std::make_shared<SpilledAdjacency>(groups, most_arcs, group_weight_bytes(total));
  GroupArcWriter<Words> writer(codec, plan, *arcs);
  sorter.merge(plan.merge_bytes(), "contracting",
               [&](unsigned worker, std::span<Key<Words>> piece, Turn turn) {
                 writer.consume(worker, piece, turn);
                 engine.advance_progress(0);
               });
  writer.close();
  adopt_arcs(groups, arcs, total);
}

}  // namespace

void contract_by_sorting(TallyTables& tables, const std::uint32_t* group_of, double total,
                         Engine& groups) {
  const auto arcs = static_cast<double>(tables.engine().context().graph.arcs());
  const GroupArcCodec<1> packed{static_cast<unsigned>(std::bit_width(groups.vertices() | 1U))};
  // Then the weights that take several keys add at most an eighth to them.
  if (8 * total < arcs * static_cast<double>(packed.most_weight()))
    return contract_arcs(tables, group_of, packed, total, groups);
  contract_arcs<2>(tables, group_of, {packed.group_bits}, total, groups);
}

}  // namespace oarlock::graph
