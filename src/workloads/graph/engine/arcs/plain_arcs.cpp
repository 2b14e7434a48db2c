// Decodes pages as they arrive.
#include "graph/engine/arcs/plain_arcs.hpp"

#include <deque>

#include "base/stopwatch.hpp"
#include "graph/engine/arcs/stream_array.hpp"
#include "graph/storage/page_decoder.hpp"
#include "graph/storage/stored_weights.hpp"
#include "machine/numa.hpp"

namespace oarlock::graph {

StoredArcs::StoredArcs(const Job& job, Direction direction, Weights use, Range vertices)
    : index(job.graph, direction, job.storage.open_queue),
      page_file(job.graph.array(direction, "pages")),
      weight_file(job.graph.weights(direction, use)),
      vertex_bytes(job.graph.vertex_bytes()),
      weight_bytes(weight_file ? weight_file->header().element_bytes : 0),
      own(vertices),
      pages(index.pages_of(own)),
      arcs(index[pages.first].first_arc, index[pages.last].first_arc) {}

std::uint64_t StoredArcs::packed_bytes() const {
  return pages.size() * page_bytes +
         (weight_file ? LoadedSlice::bytes_for(*weight_file, arcs.first, arcs.last) : 0);
}

std::uint64_t StoredArcs::plain_bytes() const {
  return (own.size() + 1) * sizeof(std::uint64_t) +
         arcs.size() * (vertex_bytes + widened_weight_bytes(weight_bytes));
}

PlainArcs::PlainArcs(Job& job, const StoredArcs& stored, std::uint64_t spare_bytes)
    : offsets_(stored.own.size() + 1),
      targets_(stored.arcs.size() * stored.vertex_bytes),
      weights_(stored.arcs.size() * widened_weight_bytes(stored.weight_bytes)),
      all_{.offsets = {offsets_.data(), stored.own.first},
           .first_arc = stored.arcs.first,
           .last_arc = stored.arcs.last,
           .targets = targets_.data(),
           .weights = weights_.data()} {
  const Stopwatch stopwatch;
  machine::interleave(std::as_writable_bytes(offsets_.span()));
  machine::interleave({targets_.data(), targets_.size()});
  machine::interleave({weights_.data(), weights_.size()});
  Progress progress(job.console, "loading", stored.packed_bytes());
  const Range own = stored.own;
  // A page sets the offsets from the end of the page before it to its own.
  const auto end_before = [&](std::uint64_t page) {
    return page == stored.pages.first ? own.first
                                      : std::min(stored.index[page - 1].end_vertex(), own.last + 1);
  };
  std::deque<PageDecoder> decoders;
  std::generate_n(std::back_inserter(decoders), job.team.size(),
                  [&] { return PageDecoder(stored.vertex_bytes); });
  const auto decode = [&](unsigned worker, std::uint64_t position,
                          std::span<const std::byte> bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += page_bytes) {
      const std::uint64_t page = (position + at) / page_bytes;
      const PageEntry& entry = stored.index[page];
      const ArcBlock block = decoders[worker].decode(
          &bytes[at], &entry, {nullptr, entry.first_vertex(), entry.vertex_count()});
      std::copy_n(static_cast<const std::byte*>(block.targets),
                  (block.last_arc - block.first_arc) * stored.vertex_bytes,
                  targets_.data() + (block.first_arc - stored.arcs.first) * stored.vertex_bytes);
      for (const std::uint64_t vertex : Range(end_before(page), end_before(page + 1))) {
        offsets_[vertex - own.first] = block.offsets[std::max(vertex, entry.first_vertex())];
      }
    }
    progress.advance(bytes.size());
  };
  stream_array(job, *stored.page_file,
               {stored.pages.first * page_bytes, stored.pages.last * page_bytes}, spare_bytes,
               decode);
  std::fill(offsets_.begin() + (end_before(stored.pages.last) - own.first), offsets_.end(),
            stored.arcs.last);

  if (const std::size_t width = stored.weight_bytes; width > 0) {
    const auto widen = [&](unsigned, std::uint64_t position, std::span<const std::byte> bytes) {
      widen_weights(
          bytes.data(), width, bytes.size() / width,
          weights_.data() + (position / width - stored.arcs.first) * widened_weight_bytes(width));
      progress.advance(bytes.size());
    };
    stream_array(job, *stored.weight_file, {stored.arcs.first * width, stored.arcs.last * width},
                 spare_bytes, widen);
  }
  job.load_seconds += stopwatch.seconds();
}

}  // namespace oarlock::graph
