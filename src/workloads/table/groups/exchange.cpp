// Each rank meets each other in turn, and they swap a block at a time, so little memory is needed.
#include "table/groups/exchange.hpp"

#include "oarlock/parallel.hpp"

namespace oarlock::table {
namespace {

/// Collective. Each rank proposes some keys, which stand for equal parts of its bytes.
std::vector<std::string> agree_on_splitters(std::span<const Run> runs, World& world) {
  std::vector<std::string> own = choose_splitters(runs, 63);
  std::uint64_t bytes = 0;
  for (const Run& run : runs) {
    bytes += run.bytes;
  }
  std::string message;
  for (const std::string& key : own) {
    const std::size_t start = message.size();
    message.resize(start + key.size() + 2 * most_varint_bytes);
    const char* const end = put_varint(put_sized(&message[start], key), bytes / own.size());
    message.resize(static_cast<std::size_t>(end - message.data()));
  }
  const std::vector<char> all = world.all_gather(message);
  std::vector<std::pair<std::string_view, double>> keys;
  for (const char* from = all.data(); from != all.data() + all.size();) {
    const std::string_view key = take_sized(from);
    keys.emplace_back(key, static_cast<double>(take_varint(from)));
  }
  return choose_splitters(std::move(keys), world.size() - 1);
}

/// A message without bytes ends a run.
Run swap_runs(const Run& given, unsigned partner, store::Spill& spill, World& world) {
  RunBlocks blocks(spill, {&given, 1});
  RunWriter writer(spill);
  RunBlock block;
  bool is_sending = true;
  bool is_receiving = true;
  const auto send = [&] {
    if (!is_sending) return;
    is_sending = blocks.read(block);
    world.send(is_sending ? std::string_view(block.bytes()) : std::string_view(), partner);
  };
  while (is_sending || is_receiving) {
    if (world.rank() < partner) send();
    if (is_receiving) {
      world.receive(block.bytes(), partner);
      is_receiving = !block.bytes().empty();
    }
    if (is_receiving) {
      block.each_group(
          [&](std::string_view key, std::string_view packed) { writer.add(key, packed); });
    }
    if (world.rank() > partner) send();
  }
  return writer.finish();
}

}  // namespace

std::vector<Run> exchange_groups(std::vector<Run> runs, const Merger& merger, World& world,
                                 Team& team, unsigned workers) {
  const std::vector<KeyRange> ranges = ranges_between(agree_on_splitters(runs, world));
  std::vector<Run> parts(world.size());
  parallel_for(
      team, {0, ranges.size()},
      [&](std::size_t rank) { parts[rank] = merger.merge_to_run(runs, ranges[rank]); },
      {.schedule = Schedule::dynamic, .grain = 1, .workers = workers, .name = "divide groups"});
  RunStack received(merger);
  for (unsigned round = 0; round < world.size(); ++round) {
    const unsigned partner = (round + world.size() - world.rank()) % world.size();
    Run part = std::move(parts[partner]);
    received.add(partner == world.rank() ? std::move(part)
                                         : swap_runs(part, partner, merger.spill, world));
  }
  runs.clear();
  received.move_to(runs);
  return runs;
}

}  // namespace oarlock::table
