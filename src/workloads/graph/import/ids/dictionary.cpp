// Codes ids, merges the tables, and translates codes to vertices.
#include "graph/import/ids/dictionary.hpp"

#include <array>

#include "graph/import/ranks/splitters.hpp"
#include "graph/import/sort/key_sorter.hpp"

namespace oarlock::graph {
namespace {

/// A code in the high word, and its vertex in the low.
using CodedVertex = Key<2>;

/// In a run, a code has the rank that made it above these bits. So has a vertex, until the ranks
/// know how many each has counted.
constexpr unsigned own_number_bits = 44;

std::uint64_t first_number_of(unsigned rank) {
  return std::uint64_t{rank} << own_number_bits;
}

/// Numbers the distinct texts of a merge, and gives each code with its vertex to `coded`.
class VertexCounter {
 public:
  VertexCounter(KeySorter<CodedVertex>& coded, FunctionRef<void(std::string_view)> visit,
                unsigned rank)
      : coded_(coded), visit_(visit), first_number_(first_number_of(rank)) {}

  std::uint64_t vertices() const { return vertices_; }

  void consume(unsigned shard, std::span<TextFormat::Item> piece, Turn turn) {
    const auto text = [&](std::size_t index) { return TextFormat::text(piece[index]); };
    const auto rank = [&](std::size_t index) -> std::uint64_t& { return piece[index].words[1]; };
    rank(0) = 0;
    for (std::size_t index = 1; index < piece.size(); ++index) {
      rank(index) = rank(index - 1) + (text(index) != text(index - 1) ? 1 : 0);
    }

    std::uint64_t first_vertex = 0;
    turn.take([&] {
      const bool continues = vertices_ > 0 && text(0) == last_text_;
      if (!continues) visit_(text(0));
      for (std::size_t index = 1; index < piece.size(); ++index) {
        if (rank(index) != rank(index - 1)) visit_(text(index));
      }
      first_vertex = continues ? vertices_ - 1 : vertices_;
      vertices_ = first_vertex + rank(piece.size() - 1) + 1;
      last_text_ = text(piece.size() - 1);
    });

    coded_.add(shard, piece.size(), [&](std::size_t index) {
      return CodedVertex{
          {first_number_ + first_vertex + rank(index), TextFormat::code(piece[index])}};
    });
  }

 private:
  KeySorter<CodedVertex>& coded_;
  FunctionRef<void(std::string_view)> visit_;
  std::uint64_t first_number_;
  std::uint64_t vertices_ = 0;
  std::string last_text_;
};

}  // namespace

void Dictionary::add(unsigned shard_number, std::span<const std::string_view> ids,
                     std::span<const double> weights, bool has_edges) {
  Shard& shard = shards_[shard_number];
  if (!shard.table) shard.table.emplace(space_.plan.table_bytes());
  for (const std::string_view id : ids) {
    shard.longest_id_bytes = std::max(shard.longest_id_bytes, id.size());
  }
  std::array<std::uint64_t, EdgeBlock::most_ids> numbers;
  while (true) {
    std::size_t coded = shard.table->encode(ids, numbers);
    if (has_edges) {
      coded -= coded % 2;  // Both ends of an edge must come from one table.
      const std::size_t weight_count = std::min(weights.size(), coded / 2);
      edges_.add(shard_number, std::span(numbers).first(coded), weights.first(weight_count), true);
      weights = weights.subspan(weight_count);
    }
    ids = ids.subspan(coded);
    if (ids.empty()) return;
    empty_table(shard_number);
  }
}

void Dictionary::empty_table(unsigned shard) {
  TextTable& table = *shards_[shard].table;
  std::unique_lock lock(mutex_);
  const DictionaryRange codes{codes_, table.size()};
  codes_ += codes.count;
  largest_table_ = std::max(largest_table_, codes.count);
  lock.unlock();

  edges_.end_chain(shard, codes);
  const store::Extent run =
      table.store_run(space_.spill, first_number_of(space_.world.rank()) + codes.first);
  lock.lock();
  runs_.push_back(run);
}

void Dictionary::number_vertices(FunctionRef<void(std::string_view)> visit) {
  space_.for_tasks(shards_.size(), "store ids", [&](unsigned, std::size_t shard) {
    if (shards_[shard].table) empty_table(shard);
    shards_[shard].table.reset();
  });
  std::size_t longest_id_bytes = 0;
  for (const Shard& shard : shards_) {
    longest_id_bytes = std::max(longest_id_bytes, shard.longest_id_bytes);
  }

  const std::uint64_t memory_bytes = space_.plan.merge_bytes();
  World& world = space_.world;
  longest_id_bytes = world.all_reduce(longest_id_bytes, Reduction::max);
  std::vector<store::Extent> runs = divide_texts(space_, runs_, codes_);
  std::vector<CodedVertex> first_codes;
  for (unsigned rank = 1; rank < world.size(); ++rank) {
    first_codes.push_back({{0, first_number_of(rank)}});
  }
  KeySorter<CodedVertex> coded(space_, memory_bytes / 2, std::move(first_codes));
  VertexCounter counter(coded, visit, world.rank());
  RunMerger<TextFormat>(space_, memory_bytes / 2, TextFormat::header_bytes + longest_id_bytes)
      .merge(std::move(runs), "sorting ids",
             [&](unsigned shard, std::span<TextFormat::Item> piece, Turn turn) {
               counter.consume(shard, piece, turn);
             });
  coded.finish();
  std::vector<std::uint64_t> firsts = world.all_gather(counter.vertices());
  vertices_ = std::reduce(firsts.begin(), firsts.end());
  std::exclusive_scan(firsts.begin(), firsts.end(), firsts.begin(), std::uint64_t{0});

  vertex_of_code_ = space_.spill.reserve(codes_ * sizeof(std::uint64_t));
  coded.merge(
      memory_bytes, "numbering ids", [&](unsigned, std::span<CodedVertex> piece, Turn turn) {
        turn.take([] {});  // Every code occurs once, so the piece's first says where it belongs.
        const std::uint64_t first_code = piece[0].words[1] % first_number_of(1);
        const std::span packed(reinterpret_cast<std::uint64_t*>(piece.data()), piece.size());
        for (std::size_t index = 0; index < piece.size(); ++index) {
          const std::uint64_t number = piece[index].words[0];
          packed[index] = firsts[number >> own_number_bits] + number % first_number_of(1);
        }
        space_.spill.write(vertex_of_code_.address + first_code * sizeof(std::uint64_t),
                           std::as_bytes(packed));
      });
}

std::uint64_t Dictionary::memory_bytes() const {
  return shards_.size() * largest_table_ * sizeof(std::uint64_t);
}

void Dictionary::translate(unsigned shard_number, const EdgeBlock& batch) {
  Shard& shard = shards_[shard_number];
  if (shard.slice_start != batch.codes.first) {
    if (!shard.slice_start) shard.slice = Buffer<std::uint64_t>(largest_table_);
    space_.spill.read(vertex_of_code_.address + batch.codes.first * sizeof(std::uint64_t),
                      std::as_writable_bytes(shard.slice.span().first(batch.codes.count)));
    shard.slice_start = batch.codes.first;
  }
  const std::uint64_t* vertices = shard.slice.data();
  for (std::uint64_t& id : batch.ids) {
    id = vertices[id];
  }
}

}  // namespace oarlock::graph
