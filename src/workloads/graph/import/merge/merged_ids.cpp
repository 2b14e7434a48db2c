// Both lists of ids are sorted, and pass by once.
#include "graph/import/merge/merged_ids.hpp"

#include <algorithm>

#include "graph/storage/array_reader.hpp"

namespace oarlock::graph {
namespace {

/// A dataset's ids in their order. `Id` is std::int64_t or std::string.
template <class Id>
class IdStream {
 public:
  explicit IdStream(const GraphDataset& graph) : graph_(graph) {
    if (graph.info().ids == IdKind::integer) index_.emplace(graph.dataset().array("ids"));
    if (graph.info().ids == IdKind::text) {
      end_ = index_.emplace(graph.dataset().array("id_offsets")).template next<std::uint64_t>();
      text_.emplace(graph.dataset().array("id_text"));
    }
    read();
  }

  bool has_ended() const { return place_ == graph_.info().vertices; }
  std::uint64_t place() const { return place_; }
  const Id& id() const { return id_; }
  void advance() {
    ++place_;
    read();
  }

 private:
  void read() {
    if (has_ended()) return;
    if constexpr (std::is_integral_v<Id>) {
      id_ = index_ ? index_->next<Id>() : graph_.info().first_id + static_cast<Id>(place_);
    } else {
      const std::uint64_t start = std::exchange(end_, index_->next<std::uint64_t>());
      id_.clear();
      while (id_.size() < end_ - start) {
        if (unread_.empty()) unread_ = text_->take_some();
        if (unread_.empty())
          graph_.dataset().throw_damaged("an id lies outside the text of the ids");
        const std::size_t count = std::min(unread_.size(), end_ - start - id_.size());
        id_.append(reinterpret_cast<const char*>(unread_.data()), count);
        unread_ = unread_.subspan(count);
      }
    }
  }

  const GraphDataset& graph_;
  std::optional<ArrayReader> index_;
  std::optional<ArrayReader> text_;
  std::span<const std::byte> unread_;
  std::uint64_t end_ = 0;
  std::uint64_t place_ = 0;
  Id id_{};
};

struct MergedNumbers {
  /// Of the second graph's vertices.
  std::vector<std::uint32_t> numbers;
  /// For each new vertex, how many old ones have a lower id.
  std::vector<std::uint32_t> old_before;
};

/// Calls `write_id` for all ids in their order.
template <class Id, class WriteId>
MergedNumbers merge_ids(const GraphDataset& old, const GraphDataset& added,
                        store::ArrayWriter& numbers, const WriteId& write_id) {
  std::optional<ArrayReader> old_numbers;
  if (old.info().order != VertexOrder::ids) old_numbers.emplace(old.dataset().array("numbers"));
  MergedNumbers merged;
  merged.numbers.reserve(added.info().vertices);
  merged.old_before.reserve(added.info().vertices);
  IdStream<Id> first(old);
  IdStream<Id> second(added);
  while (!first.has_ended() || !second.has_ended()) {
    const bool is_old = second.has_ended() || (!first.has_ended() && first.id() <= second.id());
    const bool is_added = !is_old || (!second.has_ended() && first.id() == second.id());
    const std::uint64_t number = !is_old       ? old.info().vertices + merged.old_before.size()
                                 : old_numbers ? old_numbers->next<std::uint32_t>()
                                               : first.place();
    if (number >= most_narrow_vertices)
      throw InputError("a merge gives at most 2^32 - 2 vertices; import all the sources together");
    write_id(is_old ? first.id() : second.id());
    numbers.push(static_cast<std::uint32_t>(number));
    if (!is_old) merged.old_before.push_back(static_cast<std::uint32_t>(first.place()));
    if (is_added) merged.numbers.push_back(static_cast<std::uint32_t>(number));
    if (is_added) second.advance();
    if (is_old) first.advance();
  }
  return merged;
}

void write_places(const GraphDataset& old, std::span<const std::uint32_t> old_before,
                  store::ArrayWriter& places) {
  std::optional<ArrayReader> old_places;
  if (old.info().order != VertexOrder::ids) old_places.emplace(old.dataset().array("places"));
  for (std::uint32_t vertex = 0; vertex < old.info().vertices; ++vertex) {
    const std::uint32_t place = old_places ? old_places->next<std::uint32_t>() : vertex;
    // Without branches, which could not be predicted.
    const std::uint32_t* next = old_before.data();
    for (std::size_t left = old_before.size() + 1; left > 1; left -= left / 2) {
      next += next[left / 2 - 1] <= place ? left / 2 : 0;
    }
    places.push(static_cast<std::uint32_t>(place + (next - old_before.data())));
  }
  for (std::uint32_t added = 0; added < old_before.size(); ++added) {
    places.push(old_before[added] + added);
  }
}

}  // namespace

std::vector<std::uint32_t> write_merged_ids(const GraphDataset& old, const GraphDataset& added,
                                            store::ArraySink& dataset, GraphInfo& info) {
  store::ArrayWriter& numbers = dataset.add_array("numbers", "u4");
  MergedNumbers merged;
  if (old.info().ids == IdKind::text) {
    store::ArrayWriter& offsets = dataset.add_array("id_offsets", "u8");
    store::ArrayWriter& text = dataset.add_array("id_text", "u1");
    offsets.push(text.size_bytes());
    merged = merge_ids<std::string>(old, added, numbers, [&](const std::string& id) {
      text.append(std::span(id));
      offsets.push(text.size_bytes());
    });
  } else {
    store::ArrayWriter& ids = dataset.add_array("ids", "i8");
    std::uint64_t count = 0;
    std::uint64_t spread = 0;
    merged = merge_ids<std::int64_t>(old, added, numbers, [&](std::int64_t id) {
      if (count++ == 0) info.first_id = id;
      spread = static_cast<std::uint64_t>(id) - static_cast<std::uint64_t>(info.first_id);
      ids.push(id);
    });
    info.ids = spread < std::max<std::uint64_t>(count, 1) ? IdKind::range : IdKind::integer;
    if (info.ids == IdKind::range) dataset.drop_array(ids);
  }
  info.vertices = old.info().vertices + merged.old_before.size();
  const bool new_ids_come_last =
      merged.old_before.empty() || merged.old_before[0] == old.info().vertices;
  if (info.order == VertexOrder::ids && new_ids_come_last) {
    dataset.drop_array(numbers);
  } else {
    if (info.order == VertexOrder::ids) info.order = VertexOrder::neighbourhood;
    write_places(old, merged.old_before, dataset.add_array("places", "u4"));
  }
  return std::move(merged.numbers);
}

}  // namespace oarlock::graph
