// All ranks sample at one rate, and rank 0 picks the splitters from the sorted sample.
#include "graph/import/ranks/splitters.hpp"

#include <algorithm>
#include <mutex>

#include "base/scramble.hpp"
#include "graph/import/ids/text_format.hpp"
#include "graph/import/ranks/run_shuffle.hpp"

namespace oarlock::graph {
namespace {

/// A prefix is as good a splitter as the whole text, unless many ids share it.
constexpr std::size_t longest_sample_bytes = 255;

/// With 1,024 samples for each rank, their shares differ by about 3%. Many ranks get fewer, since
/// rank 0 holds them all.
std::uint64_t sampling_stride(const World& world, std::uint64_t items) {
  const std::uint64_t ranks = world.size();
  return items / std::clamp<std::uint64_t>(1 << 16, 16 * ranks, 1024 * ranks) + 1;
}

/// One fewer than the ranks.
template <class T>
std::vector<T> pick_splitters(std::vector<T> samples, unsigned ranks) {
  std::ranges::sort(samples);
  std::vector<T> picked(ranks - 1);
  for (unsigned rank = 1; rank < ranks && !samples.empty(); ++rank) {
    picked[rank - 1] = samples[samples.size() * rank / ranks];
  }
  return picked;
}

/// Each follows a byte with its length.
void pack_sample(std::string_view text, std::string& packed) {
  text = text.substr(0, longest_sample_bytes);
  packed += static_cast<char>(text.size());
  packed += text;
}

std::vector<std::string_view> unpack_samples(std::string_view packed) {
  std::vector<std::string_view> texts;
  while (!packed.empty()) {
    texts.push_back(packed.substr(1, static_cast<unsigned char>(packed[0])));
    packed.remove_prefix(1 + texts.back().size());
  }
  return texts;
}

/// Calls `visit(text, address)` for each record.
template <class Visit>
void scan_text_run(store::Spill& spill, store::Extent run, const Visit& visit) {
  std::vector<std::byte> buffer(std::min(run.bytes, 128 * kibibyte));
  for (std::uint64_t done = 0; done < run.bytes;) {
    std::span unread = std::span(buffer).first(std::min(buffer.size(), run.bytes - done));
    spill.read(run.address + done, unread);
    while (unread.size() >= TextFormat::header_bytes) {
      const TextFormat::Item item = TextFormat::item_at(unread.data());
      const std::size_t bytes = TextFormat::record(item).size();
      if (bytes > unread.size()) break;
      visit(TextFormat::text(item), run.address + done);
      unread = unread.subspan(bytes);
      done += bytes;
    }
  }
}

std::string choose_text_splitters(const ImportResources& space,
                                  const std::vector<store::Extent>& runs, std::uint64_t records) {
  World& world = space.world;
  const std::uint64_t stride = sampling_stride(world, world.all_reduce(records));
  std::mutex mutex;
  std::string own;
  space.for_tasks(runs.size(), "sample ids", [&](unsigned, std::size_t run) {
    std::uint64_t skipped = scramble(world.rank(), run) % stride;
    scan_text_run(space.spill, runs[run], [&](std::string_view text, std::uint64_t) {
      if (skipped-- > 0) return;
      skipped = stride - 1;
      const std::scoped_lock lock(mutex);
      pack_sample(text, own);
    });
  });
  const std::vector<char> all = world.gather(own);
  std::string packed;
  for (const auto text : pick_splitters(unpack_samples({all.data(), all.size()}), world.size())) {
    pack_sample(text, packed);
  }
  world.broadcast(packed);
  return packed;
}

}  // namespace

std::vector<std::uint64_t> sample_edges(const ImportResources& space, const EdgeSpool& edges,
                                        Numbering& numbering, std::uint64_t all_edges) {
  if (space.world.size() == 1) return {};
  const std::uint64_t stride = sampling_stride(space.world, all_edges);
  std::mutex mutex;
  std::vector<std::uint64_t> ends;
  std::vector<std::uint64_t> skipped(space.plan.shards, stride / 2);
  edges.replay("sampling", EdgeSpool::Afterwards::keep,
               [&](unsigned shard, const EdgeBlock& batch) {
                 if (!batch.has_edges) return;
                 std::size_t kept = 0;
                 std::uint64_t edge = skipped[shard];
                 for (; edge < batch.ids.size() / 2; edge += stride, kept += 2) {
                   batch.ids[kept] = batch.ids[2 * edge];
                   batch.ids[kept + 1] = batch.ids[2 * edge + 1];
                 }
                 skipped[shard] = edge - batch.ids.size() / 2;
                 if (kept == 0) return;
                 numbering.translate(shard, {.ids = batch.ids.first(kept), .codes = batch.codes});
                 const std::scoped_lock lock(mutex);
                 std::ranges::copy(batch.ids.first(kept), std::back_inserter(ends));
               });
  return ends;
}

Partition divide_sources(World& world, std::span<const std::uint64_t> sources,
                         std::uint64_t vertices) {
  std::vector<std::size_t> bounds = pick_splitters(world.gather(sources), world.size());
  world.broadcast(bounds);
  bounds.insert(bounds.begin(), 0);
  bounds.push_back(vertices);
  return Partition::from_bounds(world, std::move(bounds));
}

std::vector<store::Extent> divide_texts(const ImportResources& space,
                                        const std::vector<store::Extent>& runs,
                                        std::uint64_t records) {
  if (space.world.size() == 1) return runs;
  const std::string packed = choose_text_splitters(space, runs, records);
  const std::vector<std::string_view> splitters = unpack_samples(packed);
  RunShuffle shuffle(space);
  space.for_tasks(runs.size(), "send ids", [&](unsigned, std::size_t number) {
    const store::Extent run = runs[number];
    std::vector<std::uint64_t> starts{run.address};
    scan_text_run(space.spill, run, [&](std::string_view text, std::uint64_t address) {
      while (starts.size() <= splitters.size() && text >= splitters[starts.size() - 1]) {
        starts.push_back(address);
      }
    });
    const unsigned ranks = space.world.size();
    starts.resize(ranks + 1, run.address + run.bytes);
    // Each rank starts with another receiver.
    for (unsigned turn = 1; turn <= ranks; ++turn) {
      const unsigned to = (space.world.rank() + turn) % ranks;
      shuffle.send(to, store::Extent{starts[to], starts[to + 1] - starts[to]});
    }
  });
  return shuffle.finish();
}

}  // namespace oarlock::graph
