// Packs batches of edges into blocks. A block is the extent of the block before it, then batches:
// a header, the ids in 32 bits if they all fit and in 64 otherwise, and the weights.
#include "graph/import/sort/edge_spool.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace oarlock::graph {
namespace {

struct alignas(8) BatchHeader {
  std::uint16_t ids;
  std::uint16_t weights;
  bool narrow;
  bool has_edges;

  std::size_t id_bytes() const { return round_up(ids * (narrow ? 4U : 8U), 8); }
  std::size_t bytes() const { return sizeof(BatchHeader) + id_bytes() + weights * sizeof(double); }
};

void visit_batches(std::span<const std::byte> batches, unsigned shard, DictionaryRange codes,
                   EdgeSpool::Visitor visit) {
  std::array<std::uint64_t, EdgeBlock::most_ids> ids;
  while (!batches.empty()) {
    BatchHeader header{};
    std::memcpy(&header, batches.data(), sizeof(header));
    const std::byte* body = batches.data() + sizeof(header);
    if (header.narrow) {
      std::copy_n(reinterpret_cast<const std::uint32_t*>(body), header.ids, ids.data());
    } else {
      std::copy_n(reinterpret_cast<const std::uint64_t*>(body), header.ids, ids.data());
    }
    const auto* weights = reinterpret_cast<const double*>(body + header.id_bytes());
    visit(shard, {{ids.data(), header.ids}, {weights, header.weights}, header.has_edges, codes});
    batches = batches.subspan(header.bytes());
  }
}

}  // namespace

void EdgeSpool::add(unsigned shard_number, std::span<const std::uint64_t> ids,
                    std::span<const double> weights, bool has_edges) {
  if (ids.empty()) return;
  const std::uint64_t bits = std::reduce(ids.begin(), ids.end(), std::uint64_t{0}, std::bit_or());
  const BatchHeader header{static_cast<std::uint16_t>(ids.size()),
                           static_cast<std::uint16_t>(weights.size()), bits >> 32 == 0, has_edges};
  Shard& shard = shards_[shard_number];
  if (shard.block.size() == 0) shard.block = Pages(space_.plan.block_bytes);
  if (sizeof(store::Extent) + shard.used + header.bytes() > shard.block.size()) store_block(shard);

  std::byte* start = shard.block.data() + sizeof(store::Extent) + shard.used;
  std::memcpy(start, &header, sizeof(header));
  std::byte* body = start + sizeof(header);
  if (header.narrow) {
    std::ranges::copy(ids, reinterpret_cast<std::uint32_t*>(body));
  } else {
    std::ranges::copy(ids, reinterpret_cast<std::uint64_t*>(body));
  }
  std::ranges::copy(weights, reinterpret_cast<double*>(body + header.id_bytes()));
  shard.used += header.bytes();
}

void EdgeSpool::store_block(Shard& shard) {
  std::memcpy(shard.block.data(), &shard.previous, sizeof(store::Extent));
  shard.previous = space_.spill.reserve(sizeof(store::Extent) + std::exchange(shard.used, 0));
  space_.spill.write(shard.previous.address, {shard.block.data(), shard.previous.bytes});
  ++shard.blocks;
}

void EdgeSpool::end_chain(unsigned shard_number, DictionaryRange codes) {
  Shard& shard = shards_[shard_number];
  if (shard.used == 0) return;
  store_block(shard);
  const std::scoped_lock lock(mutex_);
  chains_.push_back({std::exchange(shard.previous, {}), codes});
  blocks_ += std::exchange(shard.blocks, 0);
}

void EdgeSpool::close() {
  for (unsigned shard = 0; shard < shards_.size(); ++shard) {
    end_chain(shard);
    shards_[shard].block = {};
  }
}

void EdgeSpool::replay(const std::string& label, Afterwards afterwards, Visitor visit) const {
  Progress progress(space_.console, label, blocks_);
  space_.for_tasks(chains_.size(), label, [&](unsigned shard, std::size_t chain) {
    const Pages memory(space_.plan.block_bytes);
    for (store::Extent extent = chains_[chain].last; extent.bytes > 0; progress.advance()) {
      const std::span block(memory.data(), extent.bytes);
      space_.spill.read(extent.address, block);
      if (afterwards == Afterwards::release) space_.spill.release(extent);
      std::memcpy(&extent, block.data(), sizeof(store::Extent));
      visit_batches(block.subspan(sizeof(store::Extent)), shard, chains_[chain].codes, visit);
    }
  });
}

}  // namespace oarlock::graph
