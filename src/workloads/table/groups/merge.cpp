// A heap of cursors, which mostly compares only the keys' first eight bytes.
#include "table/groups/merge.hpp"

#include <algorithm>

#include "oarlock/parallel.hpp"

namespace oarlock::table {
namespace {

class RunCursor {
 public:
  /// The first call of advance() gives the first group of the range.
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
    return range_.end.empty() || key < range_.end;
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

class CursorHeap {
 public:
  explicit CursorHeap(std::span<RunCursor> cursors) {
    for (RunCursor& cursor : cursors) {
      if (cursor.advance()) entries_.push_back({head_of(cursor.key), &cursor});
    }
    std::ranges::sort(entries_, is_before);
  }

  bool empty() const { return entries_.empty(); }
  const RunCursor& top() const { return *entries_.front().cursor; }
  std::uint64_t top_head() const { return entries_.front().head; }

  void advance() {
    Entry moved = entries_.front();
    if (moved.cursor->advance()) {
      moved.head = head_of(moved.cursor->key);
    } else {
      moved = entries_.back();
      entries_.pop_back();
      if (entries_.empty()) return;
    }
    std::size_t at = 0;
    for (std::size_t child = 1; child < entries_.size(); at = child, child = 2 * at + 1) {
      if (child + 1 < entries_.size())
        child += is_before(entries_[child + 1], entries_[child]) ? 1 : 0;
      if (!is_before(entries_[child], moved)) break;
      entries_[at] = entries_[child];
    }
    entries_[at] = moved;
  }

 private:
  struct Entry {
    std::uint64_t head;
    RunCursor* cursor;
  };

  static bool is_before(const Entry& one, const Entry& other) {
    if (one.head != other.head) return one.head < other.head;
    return one.cursor->key.size() > 8 && one.cursor->key < other.cursor->key;
  }

  std::vector<Entry> entries_;
};

}  // namespace

void Merger::merge(std::span<const Run> runs, const KeyRange& range, GroupVisit visit) const {
  std::vector<RunCursor> cursors;
  cursors.reserve(runs.size());
  for (const Run& run : runs) {
    cursors.emplace_back(*this, run, range);
  }
  States combined(query, 1);
  std::string copy;
  for (CursorHeap heap(cursors); !heap.empty();) {
    // Advancing may replace the cursor's block.
    const RunCursor& first = heap.top();
    const std::size_t bytes = static_cast<std::size_t>(first.packed.end() - first.key.begin());
    if (copy.size() < bytes + States::packed_slack) copy.resize(bytes + States::packed_slack);
    std::memcpy(copy.data(), first.key.data(), bytes);
    const std::string_view key(copy.data(), first.key.size());
    std::string_view packed(&copy[bytes - first.packed.size()], first.packed.size());
    const std::uint64_t head = heap.top_head();
    const auto has_more = [&] {
      heap.advance();
      return !heap.empty() && heap.top_head() == head && (key.size() <= 8 || heap.top().key == key);
    };
    if (has_more()) {
      combined.clear();
      combined.add();
      combined.absorb(0, packed);
      do {
        combined.absorb(0, heap.top().packed);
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
  while (runs.size() > fan_in) {
    std::ranges::sort(runs, std::greater(), &Run::bytes);
    const std::size_t excess = runs.size() - fan_in;
    const std::size_t merges = std::min(divide_up(excess, fan_in - 1), runs.size() / fan_in);
    const std::size_t count = std::min(merges * fan_in, excess + merges);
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
    if (levels_[level].size() == merger_.fan_in)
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
