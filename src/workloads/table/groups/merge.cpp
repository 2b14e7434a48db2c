// A tree of losers over the runs' cursors, which mostly compares only the keys' first 16 bytes.
#include "table/groups/merge.hpp"

#include <algorithm>

#include "oarlock/parallel.hpp"

namespace oarlock::table {
namespace {

class RunCursor {
 public:
  /// The first call of advance() gives the first group of the range. It does not heed the end.
  RunCursor(const Merger& merger, const Run& run, const KeyRange& range)
      : merger_(merger), range_(range) {
    if (run.marks.empty()) return;
    const auto after = std::ranges::lower_bound(run.marks, range.first, {}, &Run::Mark::key);
    next_ = (after == run.marks.begin() ? after : after - 1)->block;
  }

  std::string_view key;
  std::string_view packed;

  bool advance() {
    do {
      if (left_ == 0 && !read_block()) return false;
      --left_;
      key = take_sized(from_);
      packed = take_sized(from_);
    } while (!has_begun_ && key < range_.first);
    has_begun_ = true;
    return true;
  }

 private:
  bool read_block() {
    if (next_.bytes == 0) return false;
    merger_.console.poll();
    block_.read(merger_.spill, next_);
    // Another range may pass through this block on its way from a mark.
    if (range_.first.empty() && range_.end.empty()) merger_.spill.release(next_);
    next_ = block_.next();
    left_ = block_.groups();
    from_ = block_.first_group();
    return true;
  }

  const Merger& merger_;
  const KeyRange& range_;
  RunBlock block_;
  store::Extent next_;
  const char* from_ = nullptr;
  std::uint64_t left_ = 0;
  bool has_begun_ = false;
};

__extension__ using Prefix = unsigned __int128;

/// As head_of(), but of 16 bytes. A block's slack covers them.
Prefix prefix_of(std::string_view key) {
  std::array<std::uint64_t, 2> halves{};
  std::memcpy(halves.data(), key.data(), sizeof halves);
  const Prefix bits = Prefix{__builtin_bswap64(halves[0])} << 64 | __builtin_bswap64(halves[1]);
  return key.size() < sizeof bits ? bits & ~(~Prefix{0} >> 8 * key.size()) : bits;
}

class LoserTree {
 public:
  explicit LoserTree(std::span<RunCursor> cursors)
      : cursors_(cursors),
        prefixes_(cursors.size()),
        losers_(cursors.size()),
        left_(cursors.size()) {
    for (std::size_t at = 0; at < cursors.size(); ++at) {
      move_on(at);
    }
    if (left_ > 0) winner_ = play(1);
  }

  bool empty() const { return left_ == 0; }
  const RunCursor& top() const { return cursors_[winner_]; }
  Prefix top_prefix() const { return prefixes_[winner_]; }

  void advance() {
    std::size_t winner = winner_;
    move_on(winner);
    // The loop has no branch that depends on who wins, since none could be predicted.
    for (std::size_t node = (winner + cursors_.size()) / 2; node > 0; node /= 2) {
      const std::size_t swap =
          (losers_[node] ^ winner) & (0 - std::size_t{is_before(losers_[node], winner)});
      losers_[node] ^= swap;
      winner ^= swap;
    }
    winner_ = winner;
  }

 private:
  /// A cursor that has ended has no key, and comes after all that have one.
  void move_on(std::size_t at) {
    const bool has_key = cursors_[at].advance();
    prefixes_[at] = has_key ? prefix_of(cursors_[at].key) : ~Prefix{0};
    if (has_key) return;
    cursors_[at].key = {};
    --left_;
  }

  bool is_before(std::size_t one, std::size_t other) const {
    if (prefixes_[one] != prefixes_[other]) [[likely]] {
      return prefixes_[one] < prefixes_[other];
    }
    const std::string_view key = cursors_[one].key;
    return key.size() >= sizeof(Prefix) &&
           (cursors_[other].key.empty() || key < cursors_[other].key);
  }

  /// Returns the winner below `node`. The leaves follow the inner nodes.
  std::size_t play(std::size_t node) {
    if (node >= cursors_.size()) return node - cursors_.size();
    const std::size_t one = play(2 * node);
    const std::size_t other = play(2 * node + 1);
    const bool other_wins = is_before(other, one);
    losers_[node] = other_wins ? one : other;
    return other_wins ? other : one;
  }

  std::span<RunCursor> cursors_;
  std::vector<Prefix> prefixes_;
  std::vector<std::size_t> losers_;
  std::size_t winner_ = 0;
  std::size_t left_;
};

}  // namespace

std::size_t Merger::fan_in(std::span<const Run> runs) const {
  std::uint64_t block_bytes = run_block_bytes;
  for (const Run& run : runs) {
    block_bytes = std::max(block_bytes, run.largest_block_bytes);
  }
  return std::clamp<std::uint64_t>(std::max(buffer_bytes, 4 * run_block_bytes) / block_bytes, 2,
                                   512);
}

void Merger::merge(std::span<const Run> runs, const KeyRange& range, GroupVisit visit) const {
  std::vector<RunCursor> cursors;
  cursors.reserve(runs.size());
  for (const Run& run : runs) {
    cursors.emplace_back(*this, run, range);
  }
  States combined(query, 1);
  std::string copy;
  for (LoserTree tree(cursors); !tree.empty();) {
    const RunCursor& first = tree.top();
    if (!range.end.empty() && first.key >= range.end) return;
    // Advancing may replace the cursor's block.
    const std::size_t bytes = static_cast<std::size_t>(first.packed.end() - first.key.begin());
    if (copy.size() < bytes + States::packed_slack) copy.resize(bytes + States::packed_slack);
    std::memcpy(copy.data(), first.key.data(), bytes);
    const std::string_view key(copy.data(), first.key.size());
    std::string_view packed(&copy[bytes - first.packed.size()], first.packed.size());
    const Prefix prefix = tree.top_prefix();
    const auto has_more = [&] {
      tree.advance();
      return !tree.empty() && tree.top_prefix() == prefix &&
             (key.size() <= sizeof prefix || tree.top().key == key);
    };
    if (has_more()) {
      combined.clear();
      combined.add();
      combined.absorb(0, packed);
      do {
        combined.absorb(0, tree.top().packed);
      } while (has_more());
      packed = combined.pack(0);
    }
    visit(key, packed);
  }
}

Run Merger::merge_to_run(std::span<const Run> runs, const KeyRange& range) const {
  RunWriter writer(spill);
  merge(runs, range,
        [&](std::string_view key, std::string_view packed) { writer.add(key, packed); });
  return writer.finish();
}

void Merger::reduce(std::vector<Run>& runs, Team& team, unsigned workers) const {
  for (std::size_t most = 0; runs.size() > (most = fan_in(runs));) {
    std::ranges::sort(runs, std::greater(), &Run::bytes);
    const std::size_t excess = runs.size() - most;
    const std::size_t merges = std::min(divide_up(excess, most - 1), runs.size() / most);
    const std::size_t count = std::min(merges * most, excess + merges);
    const std::span<const Run> shortest = std::span(runs).last(count);
    std::vector<Run> merged(merges);
    const auto merge_some = [&](std::size_t at) {
      const std::size_t first = count * at / merges;
      merged[at] = merge_to_run(shortest.subspan(first, count * (at + 1) / merges - first));
    };
    parallel_for(
        team, {0, merges}, merge_some,
        {.schedule = Schedule::dynamic, .grain = 1, .workers = workers, .name = "merge runs"});
    runs.resize(runs.size() - count);
    std::ranges::move(merged, std::back_inserter(runs));
  }
}

void RunStack::add(Run run) {
  for (std::size_t level = 0; run.bytes > 0; ++level) {
    if (level == levels_.size()) levels_.emplace_back();
    levels_[level].push_back(std::exchange(run, {}));
    if (levels_[level].size() >= merger_.fan_in(levels_[level]))
      run = merger_.merge_to_run(std::exchange(levels_[level], {}));
  }
}

void RunStack::move_to(std::vector<Run>& all) {
  for (std::vector<Run>& level : std::exchange(levels_, {})) {
    std::ranges::move(level, std::back_inserter(all));
  }
}

std::vector<KeyRange> ranges_between(const std::vector<std::string>& splitters) {
  std::vector<KeyRange> ranges(splitters.size() + 1);
  for (std::size_t at = 0; at < splitters.size(); ++at) {
    ranges[at].end = ranges[at + 1].first = splitters[at];
  }
  return ranges;
}

}  // namespace oarlock::table
