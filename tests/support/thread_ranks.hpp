// Ranks as threads of one process, so that property tests and the sanitizers reach a world and
// whatever runs on it. pytest runs the same code on real MPI.
#pragma once

#include <algorithm>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "oarlock/detail/transport.hpp"
#include "oarlock/world.hpp"

namespace oarlock::test {

/// As in an MPI, a small send ends at once, and a large one once it has been received.
class ThreadTransport final : public detail::Transport {
 public:
  /// The transfers that a request still waits for.
  using Outstanding = std::shared_ptr<int>;
  struct Sent {
    std::span<const std::byte> bytes;
    std::vector<std::byte> copy;
    Outstanding outstanding;
  };
  struct Expected {
    std::span<std::byte> room;
    Outstanding outstanding;
  };
  struct Route {
    std::deque<Sent> sent;
    std::deque<Expected> expected;
  };
  struct Network {
    std::mutex mutex;
    /// By sender, receiver and tag.
    std::map<std::tuple<unsigned, unsigned, int>, Route> routes;
  };

  ThreadTransport(Network& network, const detail::RankPlace& place)
      : network_(network), place_(place) {}

  detail::RankPlace place() const override { return place_; }
  void before_finalising(std::function<void()>) override {}
  void close() override {}
  void abort(int) noexcept override {}

  Request start_send(std::span<const std::byte> bytes, unsigned to, int tag) override {
    return start([&](const Outstanding& all) { send(bytes, to, tag, all, bytes.size() <= 256); });
  }

  Request start_handover(std::span<const std::byte> bytes, unsigned to, int tag) override {
    return start([&](const Outstanding& all) { send(bytes, to, tag, all, false); });
  }

  Request start_receive(std::span<std::byte> bytes, unsigned from, int tag) override {
    return start([&](const Outstanding& all) { receive(bytes, from, tag, all); });
  }

  Request start_broadcast(std::span<std::byte> bytes, unsigned root) override {
    return start([&](const Outstanding& all) { broadcast(bytes, root, all); });
  }

  Request start_all_gather(std::byte* bytes, const int* counts, const int* offsets) override {
    return start([&](const Outstanding& all) {
      for (unsigned root = 0; root < place_.size; ++root) {
        broadcast({bytes + offsets[root], static_cast<std::size_t>(counts[root])}, root, all);
      }
    });
  }

  bool test(Request request) override {
    // Outside the lock, where ThreadSanitizer sees two threads in one transport.
    const Outstanding outstanding = requests_.at(request);
    const std::scoped_lock lock(network_.mutex);
    return *outstanding == 0 && requests_.erase(request) == 1;
  }

  std::optional<Envelope> probe(std::optional<unsigned> from, int tag) override {
    const std::scoped_lock lock(network_.mutex);
    for (unsigned sender = from.value_or(0); sender <= from.value_or(place_.size - 1); ++sender) {
      const Route& route = network_.routes[{sender, place_.rank, tag}];
      if (!route.sent.empty()) return Envelope{sender, route.sent.front().bytes.size()};
    }
    return std::nullopt;
  }

 private:
  template <class Post>
  Request start(const Post& post) {
    const Request request{++requests_made_};
    const Outstanding& outstanding = requests_[request] = std::make_shared<int>(0);
    const std::scoped_lock lock(network_.mutex);
    post(outstanding);
    return request;
  }

  void send(std::span<const std::byte> bytes, unsigned to, int tag, const Outstanding& outstanding,
            bool is_eager) {
    Route& route = network_.routes[{place_.rank, to, tag}];
    Sent& sent = route.sent.emplace_back(Sent{bytes, {}, outstanding});
    if (is_eager) {
      sent.bytes = sent.copy = {bytes.begin(), bytes.end()};
      sent.outstanding = std::make_shared<int>(0);
    }
    ++*sent.outstanding;
    match(route);
  }

  void receive(std::span<std::byte> room, unsigned from, int tag, const Outstanding& outstanding) {
    Route& route = network_.routes[{from, place_.rank, tag}];
    route.expected.push_back({room, outstanding});
    ++*outstanding;
    match(route);
  }

  void broadcast(std::span<std::byte> bytes, unsigned root, const Outstanding& outstanding) {
    constexpr int own_tag = -1;
    if (place_.rank != root) return receive(bytes, root, own_tag, outstanding);
    for (unsigned other = 0; other < place_.size; ++other) {
      if (other != root) send(bytes, other, own_tag, outstanding, false);
    }
  }

  static void match(Route& route) {
    if (route.sent.empty() || route.expected.empty()) return;
    const Sent& sent = route.sent.front();
    const Expected& expected = route.expected.front();
    if (sent.bytes.size() > expected.room.size()) std::abort();
    std::ranges::copy(sent.bytes, expected.room.begin());
    --*sent.outstanding;
    --*expected.outstanding;
    route.sent.pop_front();
    route.expected.pop_front();
  }

  Network& network_;
  detail::RankPlace place_;
  std::map<Request, Outstanding> requests_;
  std::uint64_t requests_made_ = 0;
};

/// Calls `body(world)` as each of `count` ranks, and returns what rank 0 returns. The ranks are
/// dealt to `hosts` in turn.
template <class Body>
auto on_thread_ranks(unsigned count, const Body& body, unsigned hosts = 1) {
  ThreadTransport::Network network;
  const auto as_rank = [&](unsigned rank) {
    const detail::RankPlace place{.rank = rank,
                                  .size = count,
                                  .ranks_on_host = (count - rank % hosts + hosts - 1) / hosts,
                                  .first_on_host = rank % hosts,
                                  .allows_progress_thread = true,
                                  .is_borrowed = true};
    World world(std::make_unique<ThreadTransport>(network, place));
    return body(world);
  };
  std::vector<std::future<decltype(as_rank(0))>> others;
  for (unsigned rank = 1; rank < count; ++rank) {
    others.push_back(std::async(std::launch::async, as_rank, rank));
  }
  if constexpr (std::is_void_v<decltype(as_rank(0))>) {
    as_rank(0);
    std::ranges::for_each(others, [](auto& other) { other.get(); });
  } else {
    auto result = as_rank(0);
    std::ranges::for_each(others, [](auto& other) { other.get(); });
    return result;
  }
}

}  // namespace oarlock::test
