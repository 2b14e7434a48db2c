// An external sort with early aggregation. Threads turn their rows into sorted runs of groups,
// ranks swap ranges of keys, and threads merge smaller ranges. Only then are the columns' types
// certain.
#include "table/groups/group_by.hpp"

#include <deque>

#include "formats/input/encoding.hpp"
#include "oarlock/parallel.hpp"
#include "oarlock/pipeline.hpp"
#include "store/gpu/devices/fallback.hpp"
#include "table/gpu/gpu_scanner.hpp"
#include "table/groups/aggregator.hpp"
#include "table/groups/exchange.hpp"

namespace oarlock::table {
namespace {

/// Gives the outputs of one group after another.
class GroupReader {
 public:
  explicit GroupReader(const Query& query)
      : query_(query), states_(query, 1), keys_(query.keys.size()) {}

  void load(std::string_view key, std::string_view packed) {
    for (std::size_t at = 0; at < keys_.size(); ++at) {
      take_key(key, query_.columns[query_.keys[at]].kind, keys_[at]);
    }
    packed_ = packed;
  }

  /// It lasts until the next call.
  const Value& value_of(const Output& output) {
    if (output.is_key) return keys_[output.place];
    if (!packed_.empty()) {
      states_.clear();
      states_.add();
      states_.absorb(0, std::exchange(packed_, {}));
    }
    states_.evaluate(0, output.place, value_);
    return value_;
  }

 private:
  const Query& query_;
  States states_;
  /// Empty once it is in `states_`.
  std::string_view packed_;
  std::vector<Value> keys_;
  Value value_;
};

/// A sum may outgrow 64 bits, and a string may turn out not to be UTF-8.
bool may_widen(const Query& query, const Output& output) {
  if (output.column.kind == Kind::text) return !output.column.type.ends_with("binary");
  return !output.is_key && output.column.kind != Kind::real &&
         query.aggregates[output.place].function == Function::sum;
}

bool must_widen(const Value& value) {
  return value.number < INT64_MIN || value.number > INT64_MAX || !formats::is_utf8(value.text);
}

void widen(formats::Field& field) {
  if (field.kind == Kind::text) {
    field.type = "binary";
  } else {
    field.kind = Kind::wide;
    field.type = fmt::format("decimal128(38, {})", field.scale);
  }
}

void add_value(const Value& value, formats::Column& column) {
  if (value.is_null) return column.add_null();
  const auto key = static_cast<Key>(value.number);
  switch (column.kind) {
    case Kind::text:
      return column.add_text(value.text);
    case Kind::wide:
      return column.add_wide(value.number);
    case Kind::real:
      return column.add_real(real_of_key(key));
    case Kind::natural:
      return column.values.push_back(key ^ INT64_MIN);
    default:
      return column.values.push_back(key);
  }
}

/// Of what reading leaves, half is for the threads' hash tables, an eighth for their merges, and a
/// quarter for the first runs.
class GroupBy {
 public:
  explicit GroupBy(Scan& scan)
      : scan_(scan),
        query_(scan.query),
        context_(scan.context),
        bytes_(context_.group_memory_bytes.value_or(scan.spare_bytes())),
        spill_(bytes_ / 4, store::scratch_folder(context_.scratch, scan.table.dataset().folder())),
        merger_{query_, spill_, context_.console, bytes_ / 8 / scan.workers()} {}

  std::uint64_t run(const store::ChosenGpu& gpu, RowSink& sink) {
    std::vector<Run> runs = gpu.device ? aggregate_on(gpu) : aggregate_on_threads();
    merger_.reduce(runs, context_.team, scan_.workers());
    if (context_.world.size() > 1) {
      runs =
          exchange_groups(std::move(runs), merger_, context_.world, context_.team, scan_.workers());
      merger_.reduce(runs, context_.team, scan_.workers());
    }
    std::vector<formats::Field> fields = fields_of(query_);
    runs = merge_ranges(runs, fields);
    // A block in work is there as groups, as columns and as text.
    const auto fitting = static_cast<unsigned>(merger_.fan_in(runs) * scan_.workers() / 4);
    const unsigned items =
        std::clamp(context_.world.all_reduce(fitting, Reduction::min), 1U, 2 * scan_.workers());
    RunBlocks blocks(spill_, runs);
    return context_.world.rank() == 0 ? write(blocks, items, fields, sink) : send(blocks);
  }

 private:
  std::vector<Run> aggregate_on_threads() {
    std::vector<std::unique_ptr<Aggregator>> aggregators(scan_.workers());
    for (auto& aggregator : aggregators) {
      aggregator = std::make_unique<Aggregator>(merger_, bytes_ / 2 / scan_.workers());
    }
    scan_.on_threads([&](unsigned worker, std::uint64_t, Segment segment,
                         Rows rows) { aggregators[worker]->add(segment, rows); },
                     [] {});
    std::vector<Run> runs;
    std::mutex mutex;
    const auto finish = [&](std::size_t worker) {
      RunStack& own = aggregators[worker]->finish();
      const std::scoped_lock lock(mutex);
      own.move_to(runs);
    };
    parallel_for(context_.team, {0, aggregators.size()}, finish,
                 {.schedule = Schedule::dynamic, .grain = 1});
    return runs;
  }

  std::vector<Run> aggregate_on(const store::ChosenGpu& gpu) {
    const auto aggregator = std::make_unique<Aggregator>(merger_, 0);
    store::GpuGuard(gpu, store::GpuPeers(context_.world)).run([&] {
      GpuScanner scanner(gpu, scan_.table, query_, context_);
      scan_.each_stretch(
          [&](std::span<const Candidate> some) { scanner.scan(some, aggregator->states()); });
      scan_.count_bytes(scanner.bytes_read());
    });
    std::vector<Run> runs;
    aggregator->finish().move_to(runs);
    return runs;
  }

  /// Collective: returns runs that follow each other, and widens the fields that need it.
  std::vector<Run> merge_ranges(std::span<const Run> runs, std::vector<formats::Field>& fields) {
    std::uint64_t bytes = 0;
    for (const Run& run : runs) {
      bytes += run.bytes;
    }
    const std::uint64_t parts =
        std::min(std::uint64_t{4} * scan_.workers() - 3, bytes / (4 * run_block_bytes) + 1);
    const std::vector<KeyRange> ranges = ranges_between(choose_splitters(runs, parts - 1));
    std::vector<std::size_t> watched;
    for (std::size_t at = 0; at < fields.size(); ++at) {
      if (may_widen(query_, query_.outputs[at])) watched.push_back(at);
    }
    std::vector<std::uint8_t> widens(fields.size());
    std::vector<Run> merged(ranges.size());
    Progress progress(context_.console, "merging", ranges.size());
    const auto merge = [&](std::size_t range) {
      RunWriter writer(spill_);
      GroupReader reader(query_);
      merger_.merge(runs, ranges[range], [&](std::string_view key, std::string_view packed) {
        writer.add(key, packed);
        if (!watched.empty()) reader.load(key, packed);
        for (const std::size_t at : watched) {
          if (must_widen(reader.value_of(query_.outputs[at]))) std::atomic_ref(widens[at]).store(1);
        }
      });
      merged[range] = writer.finish();
      progress.advance();
    };
    parallel_for(context_.team, {0, ranges.size()}, merge,
                 {.schedule = Schedule::dynamic,
                  .grain = 1,
                  .workers = scan_.workers(),
                  .name = "merge groups"});
    context_.world.all_reduce(widens, Reduction::max);
    for (const std::size_t at : watched) {
      if (widens[at] != 0) widen(fields[at]);
    }
    return merged;
  }

  /// A message without bytes ends a rank's rows.
  std::uint64_t send(RunBlocks& blocks) {
    RunBlock block;
    for (std::uint64_t sent = 0; sent < query_.limit.value_or(UINT64_MAX) && blocks.read(block);) {
      context_.world.send(block.bytes(), 0);
      sent += block.groups();
    }
    context_.world.send(std::string_view(), 0);
    return 0;
  }

  std::uint64_t write(RunBlocks& blocks, unsigned in_flight,
                      const std::vector<formats::Field>& fields, RowSink& sink) {
    struct Item {
      RunBlock block;
      std::uint64_t rows = 0;
      formats::OutputBatch batch;
    };
    std::vector<Item> items(in_flight);
    const std::uint64_t limit = query_.limit.value_or(UINT64_MAX);
    std::uint64_t rows = 0;
    unsigned sender = 0;
    const auto fetch = [&](Slot slot) -> std::optional<Item*> {
      context_.console.poll();
      Item& item = items[slot.number];
      if (sender == 0 && (rows == limit || !blocks.read(item.block))) ++sender;
      for (; sender > 0 && sender < context_.world.size(); ++sender) {
        context_.world.receive(item.block.bytes(), sender);
        if (!item.block.bytes().empty()) break;
      }
      if (sender == context_.world.size()) return std::nullopt;
      item.rows = std::min(item.block.groups(), limit - rows);
      rows += item.rows;
      return &item;
    };
    const auto decode = [&](Item* item) {
      item->batch.clear();
      for (std::size_t at = item->batch.columns.size(); at < fields.size(); ++at) {
        item->batch.columns.push_back({.kind = fields[at].kind});
      }
      GroupReader reader(query_);
      const auto add_row = [&](std::string_view key, std::string_view packed) {
        reader.load(key, packed);
        for (std::size_t at = 0; at < fields.size(); ++at) {
          add_value(reader.value_of(query_.outputs[at]), item->batch.columns[at]);
        }
      };
      item->block.each_group(add_row, item->rows);
      sink.prepare(item->batch);
      return item;
    };
    sink.begin(fields);
    Pipeline("read groups", fetch)
        .parallel("make rows", decode)
        .ordered("write rows", [&](Item* item) { sink.write(item->batch); })
        .run(context_.team, {.items = in_flight});
    return rows;
  }

  Scan& scan_;
  const Query& query_;
  const QueryContext& context_;
  std::uint64_t bytes_;
  store::Spill spill_;
  Merger merger_;
};

}  // namespace

std::uint64_t group_rows(Scan& scan, const store::ChosenGpu& gpu, RowSink& sink) {
  return GroupBy(scan).run(gpu, sink);
}

}  // namespace oarlock::table
