// Each message says where in its run it belongs, since they arrive in no order.
#include "graph/import/ranks/run_shuffle.hpp"

#include <cstring>

namespace oarlock::graph {
namespace {

struct RunHeader {
  std::uint64_t number;
  std::uint64_t run_bytes;
  std::uint64_t offset;
};

}  // namespace

void RunShuffle::keep(store::Extent run) {
  if (run.bytes == 0) return;
  const std::scoped_lock lock(mutex_);
  runs_.push_back(run);
}

void RunShuffle::send(unsigned to, std::span<const std::byte> run) {
  if (to != space_.world.rank()) {
    return send_away(to, run.size(), [&](std::uint64_t offset, std::span<std::byte> into) {
      std::memcpy(into.data(), &run[offset], into.size());
    });
  }
  const store::Extent stored = space_.spill.reserve(run.size());
  space_.spill.write(stored.address, run);
  keep(stored);
}

void RunShuffle::send(unsigned to, store::Extent run) {
  if (to == space_.world.rank()) return keep(run);
  send_away(to, run.bytes, [&](std::uint64_t offset, std::span<std::byte> into) {
    space_.spill.read(run.address + offset, into);
  });
  space_.spill.release(run);
}

void RunShuffle::send_away(unsigned to, std::uint64_t bytes,
                           FunctionRef<void(std::uint64_t, std::span<std::byte>)> read) {
  constexpr std::uint64_t most = ranks::Exchange::message_bytes;
  for (RunHeader header{sent_runs_++, bytes, 0}; header.offset < bytes; header.offset += most) {
    std::vector<std::byte> message(sizeof header + std::min(most, bytes - header.offset));
    std::memcpy(message.data(), &header, sizeof header);
    read(header.offset, std::span(message).subspan(sizeof header));
    exchange_.send(to, std::move(message), std::bind_front(&RunShuffle::receive, this));
  }
}

void RunShuffle::receive(unsigned from, std::span<const std::byte> message) {
  RunHeader header{};
  std::memcpy(&header, message.data(), sizeof header);
  const std::span body = message.subspan(sizeof header);
  std::unique_lock lock(mutex_);
  const auto [entry, is_new] = arriving_.try_emplace({from, header.number});
  if (is_new) entry->second = runs_.emplace_back(space_.spill.reserve(header.run_bytes));
  const std::uint64_t address = entry->second.address + header.offset;
  entry->second.bytes -= body.size();
  if (entry->second.bytes == 0) arriving_.erase(entry);
  lock.unlock();
  space_.spill.write(address, body);
}

void RunShuffle::poll() {
  exchange_.poll(std::bind_front(&RunShuffle::receive, this));
}

std::vector<store::Extent> RunShuffle::finish() {
  exchange_.finish(std::bind_front(&RunShuffle::receive, this));
  return std::move(runs_);
}

}  // namespace oarlock::graph
