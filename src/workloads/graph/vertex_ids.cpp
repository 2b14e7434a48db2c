// Gathers ids from a dataset, and finds one by bisection, since vertices are in the order of ids.
#include "graph/vertex_ids.hpp"

#include <fmt/format.h>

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

VertexIds::VertexIds(const Graph& graph, std::uint64_t memory_bytes, unsigned threads)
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
  IdTexts found;
  look_up({&vertex, 1}, found);
  return std::move(found.text);
}

std::int64_t VertexIds::integer_of(std::uint64_t vertex) const {
  if (!index_) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(graph_.info().first_id) + vertex);
  }
  std::int64_t id = 0;
  store::read_bytes(*index_, vertex * sizeof id, std::as_writable_bytes(std::span(&id, 1)));
  return id;
}

void VertexIds::look_up(std::span<const std::uint64_t> vertices, IdTexts& into) const {
  into.text.clear();
  into.bounds.assign(1, 0);
  vertices = vertices.first(std::min<std::size_t>(vertices.size(), 8192));
  if (text_) {
    look_up_texts(vertices, into);
  } else {
    look_up_integers(vertices, into);
  }
}

void VertexIds::look_up_integers(std::span<const std::uint64_t> vertices, IdTexts& into) const {
  std::vector<std::int64_t> ids(vertices.size());
  if (index_) {
    store::gather(*index_, ids.size(), [&](std::size_t at) {
      return store::Extent{vertices[at] * sizeof ids[at], sizeof ids[at],
                           reinterpret_cast<std::byte*>(&ids[at])};
    });
  } else {
    std::ranges::transform(vertices, ids.begin(), [&](auto vertex) { return integer_of(vertex); });
  }
  for (const std::int64_t id : ids) {
    const fmt::format_int digits(id);
    into.text.append(digits.data(), digits.size());
    into.bounds.push_back(into.text.size());
  }
}

void VertexIds::look_up_texts(std::span<const std::uint64_t> vertices, IdTexts& into) const {
  std::vector<std::array<std::uint64_t, 2>> places(vertices.size());
  store::gather(*index_, places.size(), [&](std::size_t at) {
    return store::Extent{vertices[at] * sizeof(std::uint64_t), sizeof places[at],
                         reinterpret_cast<std::byte*>(places[at].data())};
  });
  for (const auto& [begin, end] : places) {
    if (begin > end || end > text_->file().header().elements) {
      graph_.dataset().throw_damaged("an id lies outside the text of the ids");
    }
    if (into.size() >= 2 && into.bounds.back() >= 128 * kibibyte) break;
    into.bounds.push_back(into.bounds.back() + end - begin);
  }
  into.text.resize(into.bounds.back());
  store::gather(*text_, into.size(), [&](std::size_t at) {
    return store::Extent{places[at][0], places[at][1] - places[at][0],
                         reinterpret_cast<std::byte*>(&into.text[into.bounds[at]])};
  });
}

std::uint64_t VertexIds::bytes_read() const {
  return index_ ? index_->pool().counters().bytes_read : 0;
}

}  // namespace oarlock::graph
