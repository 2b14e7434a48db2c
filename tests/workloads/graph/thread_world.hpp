// Ranks as threads of one process, so that property tests and ThreadSanitizer reach the kernels'
// exchanges. tests/cli runs the same kernels on real MPI.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <vector>

#include "ranks/world.hpp"

namespace oarlock::test {

/// Every collective is made of messages.
class ThreadWorld final : public ranks::World {
 public:
  struct Mail {
    std::mutex mutex;
    std::condition_variable arrived;
    std::map<std::pair<unsigned, unsigned>, std::deque<std::vector<std::byte>>> boxes;
  };

  ThreadWorld(Mail& mail, unsigned rank, unsigned size) : mail_(mail), rank_(rank), size_(size) {}

  unsigned rank() const override { return rank_; }
  unsigned size() const override { return size_; }
  unsigned ranks_on_host() const override { return size_; }
  void finish() override {}

  void all_reduce(std::span<std::uint64_t> values, ranks::Reduction how) override {
    reduce(values, how);
  }
  void all_reduce(std::span<double> values, ranks::Reduction how) override { reduce(values, how); }

  void all_gather(std::span<std::byte> bytes, std::span<const std::uint64_t> bounds) override {
    for (unsigned root = 0; root < size_; ++root) {
      broadcast(bytes.subspan(bounds[root], bounds[root + 1] - bounds[root]), root);
    }
  }

  void broadcast(std::span<std::byte> bytes, unsigned root) override {
    if (rank_ != root) return receive(bytes, root);
    for (unsigned other = 0; other < size_; ++other) {
      if (other != root) send(bytes, other);
    }
  }

  void send(std::span<const std::byte> bytes, unsigned to) override {
    const std::scoped_lock lock(mail_.mutex);
    mail_.boxes[{rank_, to}].emplace_back(bytes.begin(), bytes.end());
    mail_.arrived.notify_all();
  }

  void receive(std::span<std::byte> bytes, unsigned from) override {
    std::unique_lock lock(mail_.mutex);
    auto& box = mail_.boxes[{from, rank_}];
    mail_.arrived.wait(lock, [&] { return !box.empty(); });
    if (box.front().size() != bytes.size()) std::abort();
    std::ranges::copy(box.front(), bytes.begin());
    box.pop_front();
  }

 private:
  template <class T>
  void reduce(std::span<T> values, ranks::Reduction how) {
    if (rank_ != 0) send(std::as_bytes(values), 0);
    std::vector<T> theirs(values.size());
    for (unsigned other = 1; rank_ == 0 && other < size_; ++other) {
      receive(std::as_writable_bytes(std::span(theirs)), other);
      std::ranges::transform(values, theirs, values.begin(), [&](T one, T two) {
        if (how == ranks::Reduction::sum) return one + two;
        return how == ranks::Reduction::min ? std::min(one, two) : std::max(one, two);
      });
    }
    broadcast(std::as_writable_bytes(values), 0);
  }

  Mail& mail_;
  unsigned rank_;
  unsigned size_;
};

/// Calls `body(world)` as each of `count` ranks, and returns what rank 0 returns.
template <class Body>
auto on_thread_ranks(unsigned count, const Body& body) {
  ThreadWorld::Mail mail;
  const auto as_rank = [&](unsigned rank) {
    ThreadWorld world(mail, rank, count);
    return body(world);
  };
  std::vector<std::future<decltype(as_rank(0))>> others;
  for (unsigned rank = 1; rank < count; ++rank) {
    others.push_back(std::async(std::launch::async, as_rank, rank));
  }
  return as_rank(0);
}

}  // namespace oarlock::test
