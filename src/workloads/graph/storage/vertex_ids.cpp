// Gathers ids from a dataset, and finds one by bisection, since vertices are in the order of ids.
#include "graph/storage/vertex_ids.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

#include "store/transfers.hpp"

namespace oarlock::graph {
namespace {

/// The vertex whose key is `wanted`.
template <class Key, class KeyOf>
std::optional<std::uint64_t> bisect(std::uint64_t vertices, const Key& wanted,
                                    const KeyOf& key_of) {
  const auto all = std::views::iota(std::uint64_t{0}, vertices);
  const auto found = std::ranges::lower_bound(all, wanted, {}, key_of);
  if (found == all.end() || key_of(*found) != wanted) return std::nullopt;
  return *found;
}

}  // namespace

VertexIds::VertexIds(const GraphDataset& graph, std::uint64_t memory_bytes, unsigned threads)
    : graph_(graph) {
  const IdKind kind = graph.info().ids;
  if (kind == IdKind::range) return;
  const auto index = graph.dataset().array(kind == IdKind::text ? "id_offsets" : "ids");
  const auto text = kind == IdKind::text ? graph.dataset().array("id_text") : nullptr;
  const std::uint64_t stored = index->end_offset() + (text ? text->end_offset() : 0);
  const auto cache = std::make_shared<store::LineCache>(store::PoolOptions{
      .memory_bytes = std::max(std::min(memory_bytes, stored + stored / 8), 256 * kibibyte),
      .lanes = threads});
  index_.emplace(cache, index);
  if (text) text_.emplace(cache, text);
}

std::optional<std::uint64_t> VertexIds::find(std::string_view id) const {
  const std::uint64_t vertices = graph_.info().vertices;
  if (text_) return bisect(vertices, id, [&](std::uint64_t vertex) { return id_of(vertex); });
  std::int64_t number = 0;
  std::from_chars(id.begin(), id.end(), number);
  if (std::to_string(number) != id) return std::nullopt;
  return bisect(vertices, number, [&](std::uint64_t vertex) { return integer_of(vertex); });
}

std::string VertexIds::id_of(std::uint64_t vertex) const {
  if (!text_) return std::to_string(integer_of(vertex));
  formats::Column found;
  look_up({&vertex, 1}, found);
  return std::move(found.bytes);
}

std::int64_t VertexIds::integer_of(std::uint64_t vertex) const {
  if (!index_) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(graph_.info().first_id) + vertex);
  }
  std::int64_t id = 0;
  store::read_bytes(*index_, vertex * sizeof id, std::as_writable_bytes(std::span(&id, 1)));
  return id;
}

void VertexIds::look_up(std::span<const std::uint64_t> vertices, formats::Column& into) const {
  into.truncate(0);
  into.kind = kind();
  vertices = vertices.first(std::min<std::size_t>(vertices.size(), 8192));
  if (text_) {
    look_up_texts(vertices, into);
  } else {
    look_up_integers(vertices, into);
  }
}

void VertexIds::look_up_integers(std::span<const std::uint64_t> vertices,
                                 formats::Column& into) const {
  std::vector<std::int64_t>& ids = into.values;
  ids.resize(vertices.size());
  if (index_) {
    store::gather(*index_, ids.size(), [&](std::size_t at) {
      return store::Extent{vertices[at] * sizeof ids[at], sizeof ids[at],
                           reinterpret_cast<std::byte*>(&ids[at])};
    });
  } else {
    std::ranges::transform(vertices, ids.begin(), [&](auto vertex) { return integer_of(vertex); });
  }
}

void VertexIds::look_up_texts(std::span<const std::uint64_t> vertices,
                              formats::Column& into) const {
  std::vector<std::array<std::uint64_t, 2>> places(vertices.size());
  store::gather(*index_, places.size(), [&](std::size_t at) {
    return store::Extent{vertices[at] * sizeof(std::uint64_t), sizeof places[at],
                         reinterpret_cast<std::byte*>(places[at].data())};
  });
  std::uint64_t bytes = 0;
  for (const auto& [begin, end] : places) {
    if (begin > end || end > text_->file().header().elements) {
      graph_.dataset().throw_damaged("an id lies outside the text of the ids");
    }
    if (bytes >= 128 * kibibyte) break;
    bytes += end - begin;
    into.values.push_back(static_cast<std::int64_t>(bytes));
  }
  into.bytes.resize(bytes);
  store::gather(*text_, into.size(), [&](std::size_t at) {
    const std::uint64_t length = places[at][1] - places[at][0];
    return store::Extent{
        places[at][0], length,
        reinterpret_cast<std::byte*>(into.bytes.data()) + into.values[at] - length};
  });
}

std::uint64_t VertexIds::bytes_read() const {
  return index_ ? index_->pool().counters().bytes_read : 0;
}

}  // namespace oarlock::graph
