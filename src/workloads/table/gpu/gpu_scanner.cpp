// Turns each segment's condition into tests of codes, runs the kernel, and merges its tallies.
#include "table/gpu/gpu_scanner.hpp"

#include "store/gpu/device_cache.hpp"
#include "table/gpu/query_kernels.hpp"
#include "table/query/value_set.hpp"

namespace oarlock::table {
namespace {

constexpr std::uint32_t tally_copies = 64;

std::uint64_t count_tests(const Condition& condition) {
  if (condition.values) return condition.values->size() + 1;
  std::uint64_t count = condition.is_test() ? 1 : 0;
  for (const Condition& part : condition.parts) {
    count += count_tests(part);
  }
  return count;
}

std::uint64_t gpu_bytes_per_segment(const Query& query) {
  return sizeof(GpuSegment) + query.columns.size() * sizeof(Piece) +
         count_tests(query.where) * sizeof(GpuTest);
}

/// The kernel compares with each value that the segment may hold. A null fails the first step.
std::uint32_t compile_set(const Condition& test, Segment segment, std::uint32_t if_true,
                          std::uint32_t if_not, std::vector<GpuTest>& tests) {
  const bool wants_members = test.form == Condition::Form::inside;
  const PieceView& piece = segment[test.column];
  std::uint32_t onward = wants_members ? if_not : if_true;
  const auto add_step = [&](CodeRange range) {
    GpuTest step{static_cast<std::uint32_t>(test.column), if_not};
    step.if_inside = wants_members ? if_true : if_not;
    step.if_outside = std::exchange(onward, static_cast<std::uint32_t>(tests.size()));
    step.range = range;
    tests.push_back(step);
  };
  const std::span<const Key> keys = test.values->keys_within(piece);
  if (keys.empty()) add_step({});
  for (const Key key : keys)
    add_step(codes_inside({.least = key, .greatest = key}, piece));
  return onward;
}

/// Appends the steps that go on at `if_true` or `if_not`, and returns the first.
std::uint32_t compile(const Condition& condition, Segment segment, std::uint32_t if_true,
                      std::uint32_t if_not, std::vector<GpuTest>& tests) {
  const SegmentMatch verdict = judge(condition, segment);
  if (verdict != SegmentMatch::some) return verdict == SegmentMatch::all ? if_true : if_not;
  const auto when = [&](Condition::Form form) { return condition.form == form ? if_true : if_not; };
  if (!condition.is_test()) {
    const bool needs_all = condition.form == Condition::Form::all_of;
    std::uint32_t& onward = needs_all ? if_true : if_not;
    for (auto part = condition.parts.rbegin(); part != condition.parts.rend(); ++part) {
      onward = compile(*part, segment, if_true, if_not, tests);
    }
    return onward;
  }
  if (condition.values) return compile_set(condition, segment, if_true, if_not, tests);
  GpuTest test{static_cast<std::uint32_t>(condition.column), when(Condition::Form::is_null)};
  if (condition.form >= Condition::Form::inside) {
    test.if_inside = when(Condition::Form::inside);
    test.if_outside = when(Condition::Form::outside);
    test.range = codes_inside(condition, segment[condition.column]);
  } else {
    test.if_inside = test.if_outside = when(Condition::Form::is_not_null);
  }
  tests.push_back(test);
  return static_cast<std::uint32_t>(tests.size() - 1);
}

GpuFunction gpu_function_of(const Aggregate& aggregate, const Query& query) {
  switch (aggregate.function) {
    case Function::count_rows:
      return GpuFunction::count_rows;
    case Function::count:
      return GpuFunction::count;
    case Function::min:
      return GpuFunction::min;
    case Function::max:
      return GpuFunction::max;
    default:
      return query.columns[aggregate.column].kind == Kind::real ? GpuFunction::real_sum
                                                                : GpuFunction::exact_sum;
  }
}

void merge_tally(const GpuTally& from, GpuFunction function, std::size_t at, States& states) {
  if (from.count == 0) return;
  const auto bin = [&](std::size_t number) {
    return static_cast<Key>(from.halves[2 * number]) +
           static_cast<Key>(from.halves[2 * number + 1]) * (Int128{1} << 32);
  };
  Tally& tally = states.of(at)[0];
  const std::uint64_t count = tally.count + from.count;
  if (function == GpuFunction::min) tally.offer(static_cast<Key>(from.lowest) ^ INT64_MIN, true);
  if (function == GpuFunction::max) tally.offer(static_cast<Key>(~from.lowest) ^ INT64_MIN, false);
  if (function == GpuFunction::exact_sum) {
    states.of<ExactTally>(at)[0].sum += bin(0) - natural_bias * from.count;
  }
  if (function == GpuFunction::real_sum) {
    RealSum& sum = states.of<RealTally>(at)[0].sum;
    sum.add_oddities(static_cast<unsigned>(from.oddities));
    for (std::size_t number = 0; number <= ~from.lowest; ++number) {
      sum.add_to_bin(static_cast<int>(number), bin(number));
    }
  }
  tally.count = count;
}

}  // namespace

store::GpuNeeds gpu_use_of(const Query& query) {
  store::GpuNeeds use{.state_bytes = tally_copies * query.aggregates.size() * sizeof(GpuTally) +
                                     gpu_bytes_per_segment(query)};
  if (!query.keys.empty() ||
      std::ranges::count(query.columns, Kind::text, &StoredColumn::kind) > 0 ||
      query.aggregates.size() > most_gpu_aggregates) {
    use.obstacle = fmt::format(
        "the GPU kernel takes up to {} aggregates of numbers and dates, without --group-by, text "
        "or plain columns",
        most_gpu_aggregates);
  }
  return use;
}

struct GpuScanner::State {
  store::ChosenGpu gpu;
  const Query& query;
  /// As many as both budgets can describe at once.
  std::size_t launch_segments;
  std::optional<store::DeviceCache> cache;
  std::optional<store::DeviceArray> data;

  template <class Item>
  store::DeviceBuffer<Item> copy_of(const std::vector<Item>& items) const {
    store::DeviceBuffer<Item> copy(*gpu.device, items.size());
    copy.write(0, items);
    return copy;
  }

  void launch(std::span<const Candidate> candidates, States& states) {
    std::vector<GpuSegment> segments;
    std::vector<Piece> pieces;
    std::vector<GpuTest> tests;
    for (const Candidate& each : candidates) {
      segments.push_back(
          {each.rows, compile(query.where, each.pieces, GpuTest::keep, GpuTest::drop, tests)});
      pieces.insert(pieces.end(), each.pieces.begin(), each.pieces.end());
    }
    const auto gpu_segments = copy_of(segments);
    const auto gpu_pieces = copy_of(pieces);
    const auto gpu_tests = copy_of(tests);
    const std::size_t count = query.aggregates.size();
    std::vector<GpuTally> tallies(tally_copies * count);
    const auto gpu_tallies = copy_of(tallies);
    AggregateRows kernel{.data = data->view<std::uint64_t>(),
                         .segments = gpu_segments.data(),
                         .pieces = gpu_pieces.data(),
                         .tests = gpu_tests.data(),
                         .columns = static_cast<std::uint32_t>(query.columns.size()),
                         .aggregate_count = static_cast<std::uint32_t>(count),
                         .copies = tally_copies,
                         .tallies = gpu_tallies.data()};
    for (std::size_t at = 0; at < count; ++at) {
      kernel.aggregates[at] = {gpu_function_of(query.aggregates[at], query),
                               static_cast<std::uint32_t>(query.aggregates[at].column)};
    }
    cache->run_items(kernel, (segments.size() - 1) * most_segment_rows + segments.back().rows);

    gpu_tallies.read(0, std::span(tallies));
    for (std::size_t at = 0; at < tallies.size(); ++at) {
      merge_tally(tallies[at], kernel.aggregates[at % count].function, at % count, states);
    }
  }
};

GpuScanner::GpuScanner(const store::ChosenGpu& gpu, const Table& table, const Query& query,
                       const QueryContext& context) {
  const std::uint64_t spare_bytes = gpu.memory_bytes - gpu_use_of(query).state_bytes;
  const std::uint64_t more_segments =
      std::min(spare_bytes, context.memory_bytes) / 16 / gpu_bytes_per_segment(query);
  state_.reset(new State{gpu, query, 1 + more_segments});
  // Nothing is read twice, so the cache need only hold what the threads in flight are using.
  const std::uint64_t cache_bytes =
      std::min({spare_bytes - more_segments * gpu_bytes_per_segment(query),
                2 * table.data()->end_offset() + 4 * mebibyte, 512 * mebibyte});
  state_->cache.emplace(
      gpu.device,
      GpuCacheOptions{
          .memory_bytes = cache_bytes, .line_bytes = 4 * kibibyte, .relaunch = gpu.relaunches},
      store::QueueOptions{
          store::host_threads(store::consumer_threads(context.team.size()), context.open_queue),
          std::clamp(context.memory_bytes / 2, 256 * kibibyte, 32 * mebibyte)});
  state_->data.emplace(*state_->cache, store::Volume(table.data()));
}

GpuScanner::~GpuScanner() = default;

void GpuScanner::scan(std::span<const Candidate> candidates, States& states) {
  while (!candidates.empty()) {
    const std::size_t count = std::min(state_->launch_segments, candidates.size());
    state_->launch(candidates.first(count), states);
    candidates = candidates.subspan(count);
  }
}

std::uint64_t GpuScanner::bytes_read() const {
  return state_->cache->counters().bytes_read;
}

}  // namespace oarlock::table
