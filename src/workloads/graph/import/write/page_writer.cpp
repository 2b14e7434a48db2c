// Cuts the lists into batches, and encodes those.
#include "graph/import/write/page_writer.hpp"

#include "graph/storage/graph_info.hpp"

namespace oarlock::graph {
namespace {

/// Of a batch's targets and starts. Its last page is half empty, which wastes about 1%.
constexpr std::uint64_t batch_bytes = 768 * kibibyte;

}  // namespace

template <class V>
PageWriter<V>::PageWriter(const ImportResources& space, std::uint64_t vertices,
                          std::uint64_t most_arcs)
    : space_(space),
      vertices_(vertices),
      targets_(space.spill.reserve(most_arcs * sizeof(V))),
      lists_(space.spill.reserve(std::min(vertices, most_arcs) * sizeof(ListStart))) {}

template <class V>
void PageWriter<V>::start_list(std::uint64_t vertex, std::uint64_t first_arc) {
  end_list(first_arc);
  if (pending_.size() == 4096) spill_lists();
  pending_.push_back({vertex, first_arc});
}

template <class V>
void PageWriter<V>::end_list(std::uint64_t end_arc) {
  const std::uint64_t lists = spilled_lists_ + pending_.size();
  const std::uint64_t first_arc = std::exchange(open_first_arc_, end_arc);
  largest_degree_ = std::max(largest_degree_, end_arc - first_arc);
  hubs_ += end_arc - first_arc >= least_hub_degree ? 1 : 0;
  ++lists_by_length_[std::bit_width(end_arc - first_arc)];
  while (true) {
    const Batch last = batches_.back();
    const std::uint64_t start_bytes = (lists - last.first_list) * sizeof(ListStart);
    const std::uint64_t room = (batch_bytes - std::min(batch_bytes, start_bytes)) / sizeof(V);
    if (end_arc - last.first_arc <= room) return;
    batches_.push_back({lists - 1, std::max(first_arc, last.first_arc + room)});
  }
}

template <class V>
void PageWriter<V>::spill_lists() {
  space_.spill.write(lists_.address + spilled_lists_ * sizeof(ListStart),
                     std::as_bytes(std::span(pending_)));
  spilled_lists_ += pending_.size();
  pending_.clear();
}

template <class V>
void PageWriter<V>::append(std::span<const V> targets) {
  space_.spill.write(targets_.address + arcs_ * sizeof(V), std::as_bytes(targets));
  arcs_ += targets.size();
}

template <class V>
EncodedPages PageWriter<V>::encode(std::size_t batch) {
  const Batch from = batches_[batch];
  const Batch to = batches_[batch + 1];
  std::vector<ListStart> lists(std::min(to.first_list + 1, spilled_lists_) - from.first_list);
  space_.spill.read(lists_.address + from.first_list * sizeof(ListStart),
                    std::as_writable_bytes(std::span(lists)));
  if (lists.back().first_arc >= to.first_arc) lists.pop_back();
  std::vector<V> targets(to.first_arc - from.first_arc);
  const store::Extent stored{targets_.address + from.first_arc * sizeof(V),
                             targets.size() * sizeof(V)};
  space_.spill.read(stored.address, std::as_writable_bytes(std::span(targets)));
  space_.spill.release(stored);
  return encode_pages<V>(lists, targets, from.first_arc);
}

template <class V>
void PageWriter<V>::finish(store::ArraySink& dataset, const std::string& prefix,
                           std::uint64_t memory_bytes) {
  end_list(arcs_);
  spill_lists();
  if (arcs_ > 0) batches_.push_back({spilled_lists_, arcs_});
  store::ArrayWriter& pages = dataset.add_array(prefix + "_pages", "u1");
  store::ArrayWriter& index = dataset.add_array(prefix + "_index", "u8");
  pages.set_columns(page_bytes);
  index.set_columns(2);
  const std::uint64_t arcs_before = space_.sum_before(arcs_);
  Progress progress(space_.console, "compressing", batches_.size() - 1);
  const auto write = [&](unsigned, std::uint64_t batch, Turn turn) {
    EncodedPages encoded = encode(batch);
    for (PageEntry& entry : encoded.entries) {
      entry.first_arc += arcs_before;
    }
    turn.take([&] {
      pages.append(std::span(encoded.bytes));
      index.append(std::span(encoded.entries));
    });
    progress.advance();
  };
  const auto shards =
      std::clamp<std::uint64_t>(memory_bytes / (3 * batch_bytes), 1, space_.plan.shards);
  Turn::for_tasks(space_.team, static_cast<unsigned>(shards), batches_.size() - 1, "compress",
                  write);
  if (space_.world.rank() + 1 == space_.world.size())
    index.push(PageEntry::of(vertices_, 0, arcs_before + arcs_));
}

template class PageWriter<std::uint32_t>;
template class PageWriter<std::uint64_t>;

}  // namespace oarlock::graph
