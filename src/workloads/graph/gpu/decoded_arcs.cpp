// A page of arcs, or 4 KiB of narrow weights, is one block of an encoded volume.
#include "graph/gpu/decoded_arcs.hpp"

#include <deque>

#include "base/stopwatch.hpp"
#include "graph/engine/arcs/stream_array.hpp"
#include "graph/storage/page_decoder.hpp"
#include "graph/storage/stored_weights.hpp"

namespace oarlock::graph {
namespace {

static_assert(page_bytes == store::encoded_block_bytes);

detail::ArcBlock decode_whole_page(PageDecoder& decoder, const store::ArrayFile& file,
                                   const std::byte* page, const PageEntry& entry) {
  try {
    return decoder.decode(page, &entry, {nullptr, entry.first_vertex(), entry.vertex_count()});
  } catch (const InputError& error) {
    throw store::DamagedData(fmt::format("{}: {}", file.file().name(), error.what()));
  }
}

class PagedTargets final : public store::Encoding {
 public:
  PagedTargets(const PageIndex& index, const store::ArrayFile& file) : index_(index), file_(file) {}

  formats::NpyHeader header() const override {
    const std::uint64_t arcs = index_[index_.pages()].first_arc;
    return {"u4", target_bytes, {arcs}, arcs};
  }

  Range blocks_of(Range bytes) const override {
    return {pages_up_to(bytes.first / target_bytes) - 1,
            pages_up_to((bytes.last - 1) / target_bytes)};
  }

  store::BlockDecoder make_decoder() const override {
    return [this, decoder = std::make_shared<PageDecoder>(target_bytes)](std::uint64_t page,
                                                                         const std::byte* stored) {
      const detail::ArcBlock block = decode_whole_page(*decoder, file_, stored, index_[page]);
      return store::DecodedBlock{block.first_arc * target_bytes,
                                 {static_cast<const std::byte*>(block.targets),
                                  (block.last_arc - block.first_arc) * target_bytes}};
    };
  }

 private:
  static constexpr std::size_t target_bytes = sizeof(std::uint32_t);

  /// How many start at or before `arc`.
  std::uint64_t pages_up_to(std::uint64_t arc) const {
    const std::span entries(&index_[0], index_.pages());
    return static_cast<std::uint64_t>(
        std::ranges::upper_bound(entries, arc, {}, &PageEntry::first_arc) - entries.begin());
  }

  const PageIndex& index_;
  const store::ArrayFile& file_;
};

class NarrowWeights final : public store::Encoding {
 public:
  explicit NarrowWeights(const formats::NpyHeader& stored)
      : count_(stored.elements), stored_bytes_(stored.element_bytes) {}

  formats::NpyHeader header() const override { return {"f4", sizeof(float), {count_}, count_}; }

  Range blocks_of(Range bytes) const override {
    const std::uint64_t widened = per_block() * sizeof(float);
    return {bytes.first / widened, divide_up(bytes.last, widened)};
  }

  store::BlockDecoder make_decoder() const override {
    return [this, weights = std::vector<float>(per_block())](std::uint64_t block,
                                                             const std::byte* stored) mutable {
      const std::uint64_t first = block * per_block();
      const auto own = std::span(weights).first(std::min(per_block(), count_ - first));
      widen_weights(stored, stored_bytes_, own.size(), own.data());
      return store::DecodedBlock{first * sizeof(float), std::as_bytes(own)};
    };
  }

 private:
  std::uint64_t per_block() const { return store::encoded_block_bytes / stored_bytes_; }

  std::uint64_t count_;
  std::size_t stored_bytes_;
};

}  // namespace

void decode_offsets(Job& job, const PageIndex& index, const store::ArrayFile& pages,
                    std::uint64_t first, std::span<std::uint64_t> into,
                    std::uint64_t memory_bytes) {
  const Stopwatch stopwatch;
  const std::uint64_t last = first + into.size();
  const Range wanted = index.pages_of({first, last});
  // A page sets the offsets from the end of the page before it to its own.
  const auto end_before = [&](std::uint64_t page) {
    return page == wanted.first ? first : std::min(index[page - 1].end_vertex(), last);
  };
  std::deque<PageDecoder> decoders;
  std::generate_n(std::back_inserter(decoders), job.team.size(),
                  [&] { return PageDecoder(job.graph.vertex_bytes()); });
  Progress progress(job.console, "loading", wanted.size() * page_bytes);
  const auto decode = [&](unsigned worker, std::uint64_t position,
                          std::span<const std::byte> bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += page_bytes) {
      const std::uint64_t page = (position + at) / page_bytes;
      const Range vertices(end_before(page), end_before(page + 1));
      if (vertices.empty()) continue;
      const PageEntry& entry = index[page];
      const detail::ArcBlock block = decode_whole_page(decoders[worker], pages, &bytes[at], entry);
      for (const std::uint64_t vertex : vertices) {
        into[vertex - first] = block.offsets[std::max(vertex, entry.first_vertex())];
      }
    }
    progress.advance(bytes.size());
  };
  stream_array(job, pages, {wanted.first * page_bytes, wanted.last * page_bytes}, memory_bytes,
               decode);
  std::ranges::fill(into.subspan(end_before(wanted.last) - first), index[wanted.last].first_arc);
  job.load_seconds += stopwatch.seconds();
}

store::Volume decoded_targets(const PageIndex& index,
                              std::shared_ptr<const store::ArrayFile> pages) {
  auto encoding = std::make_shared<PagedTargets>(index, *pages);
  return {std::move(pages), std::move(encoding)};
}

store::Volume widened_weights(std::shared_ptr<const store::ArrayFile> weights) {
  if (weights->header().element_bytes >= sizeof(float)) return store::Volume(std::move(weights));
  auto encoding = std::make_shared<NarrowWeights>(weights->header());
  return {std::move(weights), std::move(encoding)};
}

}  // namespace oarlock::graph
