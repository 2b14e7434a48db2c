// Takes in edges, and picks the cheapest numbering that their ids allow.
#include "graph/import/graph_builder.hpp"

#include <endian.h>

#include <array>
#include <charconv>

#include "graph/import/disk_space.hpp"
#include "graph/import/ids/id_bitmap.hpp"
#include "graph/import/order/renumbering.hpp"
#include "graph/import/write/adjacency.hpp"
#include "store/datasets/dataset_writer.hpp"

namespace oarlock::graph {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;
constexpr std::size_t longest_integer_bytes = 20;

/// Writes an integer id as a text, and returns its end.
using Spelling = char* (*)(std::uint64_t id, char* text);

char* spell_in_decimal(std::uint64_t id, char* text) {
  return std::to_chars(text, text + longest_integer_bytes, static_cast<std::int64_t>(id)).ptr;
}

/// Whether every text is what spell_in_decimal() writes for some integer. Such ids are integers in
/// whichever form they arrive, or the order of the vertices would depend on the batches.
bool parse_integers(std::span<const std::string_view> texts, std::span<std::int64_t> values) {
  for (std::size_t index = 0; index < texts.size(); ++index) {
    const std::string_view text = texts[index];
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), values[index]);
    const bool padded = text != "0" && (text.starts_with('0') || text.starts_with("-0"));
    if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size() || padded) return false;
  }
  return true;
}

/// Eight bytes whose order is that of the values.
char* spell_in_order(std::uint64_t id, char* text) {
  const std::uint64_t bytes = htobe64(id ^ sign_bit);
  std::memcpy(text, &bytes, sizeof(bytes));
  return text + sizeof(bytes);
}

std::uint64_t id_spelled_in_order(std::string_view text) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, text.data(), sizeof(bytes));
  return be64toh(bytes) ^ sign_bit;
}

void move_to_dictionary(const EdgeSpool& integers, Spelling spell, Dictionary& dictionary) {
  integers.replay("finding vertices", EdgeSpool::Afterwards::release,
                  [&](unsigned shard, const EdgeBlock& batch) {
                    std::array<char, EdgeBlock::most_ids * longest_integer_bytes> letters;
                    std::array<std::string_view, EdgeBlock::most_ids> texts;
                    char* next = letters.data();
                    for (std::size_t index = 0; index < batch.ids.size(); ++index) {
                      const char* start = std::exchange(next, spell(batch.ids[index], next));
                      texts[index] = {start, next};
                    }
                    dictionary.add(shard, std::span(texts).first(batch.ids.size()), batch.weights,
                                   batch.has_edges);
                  });
}

std::uint32_t bits_of_whole(std::span<const double> weights) {
  std::int32_t bits = 0;
  for (const double weight : weights) {
    const auto whole = static_cast<std::int32_t>(std::min(std::max(weight, -1.0), 0x1p30));
    bits |= whole == weight ? whole : -1;
  }
  return static_cast<std::uint32_t>(bits);
}

void append_shifted(const store::ArrayWriter& offsets, std::uint64_t shift,
                    store::ArrayWriter& to) {
  std::array<std::uint64_t, 4096> room;
  for (std::uint64_t at = 0; at < offsets.size_bytes(); at += sizeof room) {
    const auto batch =
        std::span(room).first(std::min(sizeof room, offsets.size_bytes() - at) / sizeof shift);
    offsets.read_back(at, std::as_writable_bytes(batch));
    for (const std::uint64_t offset : batch) {
      to.push(offset + shift);
    }
  }
}

}  // namespace

GraphBuilder::GraphBuilder(const ImportResources& space, store::ArraySink& arrays,
                           std::filesystem::path dataset, const BuildOptions& options)
    : options_(options),
      dataset_(arrays),
      folder_(std::move(dataset)),
      space_(space),
      shards_(space.plan.shards),
      integers_(space_),
      dictionary_(space_) {}

void GraphBuilder::begin(const SourceHeader& header) {
  header_ = header;
  if (header.declared_vertices) check_vertices(header.declared_vertices->count);
  SourceHeader stored = header;
  stored.weighted = stores_weights();
  stored.expected_edges /= space_.world.size();
  check_disk_space(stored, folder_, space_.spill.folder(), space_.plan.spill_bytes);
}

GraphShape GraphBuilder::shape_with(std::uint64_t vertices) const {
  const bool wide = options_.wide_vertices || vertices > most_narrow_vertices;
  return {vertices, wide ? 8U : 4U, header_.directed, stores_weights()};
}

void GraphBuilder::check_vertices(std::uint64_t vertices) const {
  if (vertices > most_graph_vertices) {
    throw_input_error("the source {} {} vertices, and a graph may have at most {}; {}",
                      header_.declared_vertices ? "declares" : "has", format_count(vertices),
                      format_count(most_graph_vertices),
                      header_.declared_vertices ? "correct its header" : "import a part of it");
  }
  if (options_.check_shape) options_.check_shape(shape_with(vertices));
}

void GraphBuilder::add_edges(unsigned worker, Ids ends, std::span<const double> weights) {
  add(worker, ends, header_.weighted ? weights : weights.first(0), true);
}

void GraphBuilder::add_vertices(unsigned worker, Ids ids) {
  add(worker, ids, {}, false);
}

void GraphBuilder::add(unsigned worker, Ids ids, std::span<const double> weights, bool has_edges) {
  const unsigned shard = worker % space_.plan.shards;
  const std::scoped_lock lock(shards_[shard].mutex);
  shards_[shard].tally.edges += has_edges ? ids.size() / 2 : 0;
  shards_[shard].tally.weight_bits |= bits_of_whole(weights);
  std::array<std::int64_t, EdgeBlock::most_ids> parsed;
  for (std::size_t first = 0; first < ids.size(); first += EdgeBlock::most_ids) {
    const std::size_t count = std::min(EdgeBlock::most_ids, ids.size() - first);
    const auto own_weights = weights.empty() ? weights : weights.subspan(first / 2, count / 2);
    if (!ids.integers.empty()) {
      add_integers(shard, ids.integers.subspan(first, count), own_weights, has_edges);
    } else if (!header_.text_ids && parse_integers(ids.texts.subspan(first, count), parsed)) {
      add_integers(shard, std::span(parsed).first(count), own_weights, has_edges);
    } else {
      shards_[shard].tally.texts += count;
      dictionary_.add(shard, ids.texts.subspan(first, count), own_weights, has_edges);
    }
  }
}

void GraphBuilder::add_integers(unsigned shard, std::span<const std::int64_t> ids,
                                std::span<const double> weights, bool has_edges) {
  integers_.add(shard, {reinterpret_cast<const std::uint64_t*>(ids.data()), ids.size()}, weights,
                has_edges);
  // Short chains let every shard share in reading back what one has written.
  constexpr std::size_t blocks_per_chain = 16;
  if (integers_.blocks_in_chain(shard) >= blocks_per_chain) integers_.end_chain(shard);

  Tally tally = shards_[shard].tally;
  tally.integers += ids.size();
  for (const std::int64_t id : ids) {
    tally.least = std::min(tally.least, id);
    tally.greatest = std::max(tally.greatest, id);
  }
  shards_[shard].tally = tally;
}

GraphBuilder::Tally GraphBuilder::end_input() {
  integers_.close();
  Tally total;
  for (unsigned shard = 0; shard < shards_.size(); ++shard) {
    const Tally& tally = shards_[shard].tally;
    total.edges += tally.edges;
    total.integers += tally.integers;
    total.texts += tally.texts;
    total.weight_bits |= tally.weight_bits;
    total.least = std::min(total.least, tally.least);
    total.greatest = std::max(total.greatest, tally.greatest);
  }
  World& world = space_.world;
  return {world.all_reduce(total.edges),
          world.all_reduce(total.integers),
          world.all_reduce(total.texts),
          world.all_reduce(total.least, Reduction::min),
          world.all_reduce(total.greatest, Reduction::max),
          world.all_reduce(total.weight_bits, Reduction::bit_or)};
}

Numbering& GraphBuilder::number_vertices(const Tally& tally, GraphInfo& info) {
  if (const auto& range = header_.declared_vertices) {
    const std::uint64_t last_vertex =
        static_cast<std::uint64_t>(tally.greatest) - static_cast<std::uint64_t>(range->first);
    if (tally.texts > 0 ||
        (tally.integers > 0 && (tally.least < range->first || last_vertex >= range->count))) {
      throw_input_error("the source has an id outside the {} vertices that it declares",
                        format_count(range->count));
    }
    return number_range(*range, info);
  }
  if (header_.text_ids || tally.texts > 0) return number_texts(info);
  if (tally.integers == 0) return number_range({}, info);
  // The second bound keeps the work on the bitmap in proportion to the source.
  const bool dense = IdBitmap::bytes_for(tally.spread()) <=
                     std::min(space_.world.all_reduce(space_.plan.work_bytes, Reduction::min) / 3,
                              64 * tally.integers / space_.world.size());
  return dense ? number_dense_integers(tally, info) : number_sparse_integers(tally, info);
}

Numbering& GraphBuilder::number_range(IdRange range, GraphInfo& info) {
  info.ids = IdKind::range;
  info.first_id = range.first;
  integer_numbering_ = std::make_unique<RangeNumbering>(range.first, range.count);
  return *integer_numbering_;
}

Numbering& GraphBuilder::number_dense_integers(const Tally& tally, GraphInfo& info) {
  auto bitmap = std::make_unique<IdBitmap>(space_.world, integers_, tally.least, tally.spread());
  if (bitmap->vertices() - 1 == tally.spread()) {
    return number_range({tally.least, bitmap->vertices()}, info);
  }
  info.ids = IdKind::integer;
  bitmap->write_ids(space_.world, dataset_.add_array("ids", "i8"));
  integer_numbering_ = std::move(bitmap);
  return *integer_numbering_;
}

Numbering& GraphBuilder::number_sparse_integers(const Tally& tally, GraphInfo& info) {
  move_to_dictionary(integers_, spell_in_order, dictionary_);
  store::ArrayWriter& ids = dataset_.add_array("ids", "i8");
  dictionary_.number_vertices([&](std::string_view id) { ids.push(id_spelled_in_order(id)); });
  info.ids = IdKind::integer;
  // Ids with no gaps come here if they are too many for the bitmap.
  if (dictionary_.vertices() - 1 == tally.spread()) {
    dataset_.drop_array(ids);
    info.ids = IdKind::range;
    info.first_id = tally.least;
  }
  return dictionary_;
}

Numbering& GraphBuilder::number_texts(GraphInfo& info) {
  move_to_dictionary(integers_, spell_in_decimal, dictionary_);
  store::ArrayWriter& offsets = dataset_.add_array("id_offsets", "u8");
  store::ArrayWriter& text = dataset_.add_array("id_text", "u1");
  if (space_.world.rank() == 0) offsets.push(text.size_bytes());
  dictionary_.number_vertices([&](std::string_view id) {
    text.append(std::span(id));
    offsets.push(text.size_bytes());
  });
  if (const std::uint64_t before = space_.sum_before(text.size_bytes()); before > 0) {
    append_shifted(offsets, before, dataset_.add_array("id_offsets", "u8"));
    dataset_.drop_array(offsets);
  }
  info.ids = IdKind::text;
  return dictionary_;
}

GraphInfo GraphBuilder::finish() {
  space_.world.broadcast(header_);
  const Tally tally = end_input();
  GraphInfo info{.duplicates = options_.duplicates,
                 .directed = header_.directed,
                 .weighted = stores_weights(),
                 .weights_are_counts = stores_weights() && !header_.weighted};
  Numbering& numbering = number_vertices(tally, info);
  info.vertices = numbering.vertices();
  if (!header_.declared_vertices) check_vertices(info.vertices);
  const EdgeSpool& edges = integer_numbering_ ? integers_ : dictionary_.edges();
  Renumbering renumbering(space_, edges, numbering, options_.memory_bytes, options_.order);
  renumbering.write(space_.world, dataset_);
  info.order = renumbering.order();
  info.vertex_bytes = shape_with(info.vertices).vertex_bytes;
  info.negative_weight_at = negative_weight_at_.value_or("the source");
  write_adjacency(space_, edges, renumbering,
                  {.directed = info.directed,
                   .weighted = info.weighted,
                   .wide_vertices = info.vertex_bytes == 8,
                   .duplicates = options_.duplicates,
                   .spooled_edges = tally.edges,
                   .whole_weight_bits = tally.whole_weight_bits()},
                  dataset_, info);
  info.merged_edges = tally.edges - info.edges;
  return info;
}

GraphInfo build_graph(const std::filesystem::path& dataset, const BuildOptions& options,
                      const MemoryPlan& plan, Team& team, Console& console,
                      FunctionRef<void(EdgeSink&)> produce) {
  store::DatasetWriter writer(dataset, options.force, options.sources);
  GraphInfo info;
  // Closing the scratch files first keeps their pages from being written out with the dataset's.
  {
    store::Spill spill(plan.spill_bytes, store::scratch_folder(options.scratch, dataset));
    World world = World::alone();
    const ImportResources space{plan, spill, team, console, world};
    GraphBuilder builder(space, writer, dataset, options);
    produce(builder);
    info = builder.finish();
  }
  writer.commit(dataset_kind, dataset_version, info.to_json());
  return info;
}

GraphInfo build_graph(const std::filesystem::path& dataset, const BuildOptions& options, Team& team,
                      Console& console, FunctionRef<void(EdgeSink&)> produce) {
  return build_graph(dataset, options, MemoryPlan::within(options.memory_bytes, team.size()), team,
                     console, produce);
}

}  // namespace oarlock::graph
