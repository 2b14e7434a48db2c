// The columns have changed between releases, and launchers and NCCL's own log write among the rows.
// So a row is known by its figures: a size, and later a time and the bandwidth that those two give.
#include "fabric/calibrate/nccl_tests.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "fabric/input/spec.hpp"

namespace oarlock::fabric {
namespace {

using Words = std::span<const std::string_view>;

/// NaN for any other word.
double figure_in(std::string_view word) {
  double number = 0;
  const auto [end, status] = std::from_chars(word.begin(), word.end(), number);
  return status == std::errc() && end == word.end() && std::isfinite(number) ? number : NAN;
}

double type_bytes(std::string_view type) {
  if (type.ends_with("64") || type == "double") return 8;
  if (type.ends_with("16") || type == "half") return 2;
  return type.ends_with("32") || type == "float" ? 4 : 1;
}

struct Row {
  Measurement measurement;
  double count = 0;
  double value_bytes = 0;
  bool reduces = false;
  bool has_root = false;
  /// In GB/s.
  double algorithm_rate = 0;
  double bus_rate = 0;
  /// Whether the results were checked. An all-to-all is the only one that is not checked in place.
  bool is_checked = false;
  bool is_checked_in_place = false;
};

/// With a size, a count and a type.
bool starts_row(Words words) {
  return words.size() >= 3 && figure_in(words[0]) >= 0 && figure_in(words[0]) < 1e19 &&
         figure_in(words[1]) >= 0 &&
         starts_with_any(words[2], {"int", "uint", "half", "float", "double", "bfloat", "f8"});
}

std::optional<Row> row_in(Words words) {
  if (!starts_row(words)) return std::nullopt;
  Row row{{figure_in(words[0])}, figure_in(words[1]), type_bytes(words[2])};
  for (std::size_t at = 3; at < 6 && at + 2 < words.size(); ++at) {
    const double microseconds = figure_in(words[at]);
    row.algorithm_rate = figure_in(words[at + 1]);
    row.bus_rate = figure_in(words[at + 2]);
    const double gap = std::abs(row.measurement.bytes / microseconds / 1e3 - row.algorithm_rate);
    if (microseconds > 1e-3 && microseconds < 1e12 && row.bus_rate >= 0 &&
        gap <= 0.006 + 0.05 * row.algorithm_rate) {
      row.measurement.seconds = microseconds / 1e6;
      row.is_checked = words.size() > at + 7 && words[at + 3] != "N/A";
      row.is_checked_in_place = row.is_checked && words[at + 7] != "N/A";
      return row;
    }
    row.has_root |= microseconds >= 0;
    row.reduces |= std::isnan(microseconds) && words[at] != "none";
  }
  return std::nullopt;
}

class NcclTestsReader {
 public:
  NcclTestsReader(std::optional<Operation> given, Rank usual_ranks)
      : given_(given), usual_ranks_(usual_ranks) {}

  void take(std::string_view line) {
    const std::string text = without_labels(line);
    const auto all = words_in(text);
    const Words words = all;
    const auto hash = std::ranges::find(words, "#");
    if (hash == words.end() && take_row(words)) return;
    if (hash != words.end() && words.end() - hash > 2 && hash[1] == "Rank") {
      take_rank({hash, words.end()});
    } else if (line.find("Avg bus bandwidth") != line.npos) {
      end_table();
    } else if (line.find("Out of bounds values") != line.npos) {
      test_.had_wrong_values = line.find("FAILED") != line.npos;
    } else if (line.find("nThread") != line.npos) {
      require_no_open_table();
      test_ = {};
    } else if (rows_.empty()) {
      note_program(line);
    }
  }

  std::vector<NcclTest> finish() && {
    require_no_open_table();
    if (tests_.empty()) {
      throw InputError(
          "it has no collectives: no table of sizes and times, as all_reduce_perf prints it");
    }
    return std::move(tests_);
  }

 private:
  /// Launchers can put the rank before each piece of output, which may be within a line: as [0] or
  /// [1,0]<stdout>:.
  static std::string without_labels(std::string_view line) {
    constexpr std::string_view stream = "]<stdout>:";
    std::string text(line);
    for (std::size_t at = 0; (at = text.find('[', at)) != text.npos; ++at) {
      const std::size_t close = std::min(text.find_first_of("[] ", at + 1), text.size());
      const bool has_stream = text.compare(close, stream.size(), stream) == 0;
      if (!has_stream &&
          (text[close] != ']' || text.find_first_not_of("0123456789", at + 1) < close))
        continue;
      const std::size_t length = close - at + (has_stream ? stream.size() : 1);
      text.replace(at, length, length, ' ');
    }
    return text;
  }

  /// A row may follow a time stamp or a label. NCCL's log may also break it after its first
  /// columns, and then its figures start a later line.
  bool take_row(Words words) {
    constexpr std::size_t most_labels = 4;
    std::vector<std::string_view> joined(broken_row_.begin(), broken_row_.end());
    for (std::size_t skipped = 0; skipped <= most_labels && skipped < words.size(); ++skipped) {
      const Words rest = words.subspan(skipped);
      joined.resize(broken_row_.size());
      joined.insert(joined.end(), rest.begin(), rest.end());
      if (const auto row = starts_row(rest) ? row_in(rest) : row_in(joined)) {
        if (row->measurement.bytes > 0 && row->count > 0) rows_.push_back(*row);
        broken_row_.clear();
        return true;
      }
      if (!starts_row(rest) || rest.size() < 5) continue;
      broken_row_.assign(rest.begin(), rest.begin() + 4);
      broken_row_.emplace_back(rest[4].starts_with('-') ? "-1" : "0");
      return false;
    }
    return false;
  }

  void note_program(std::string_view line) {
    constexpr std::array<std::string_view, 10> programs{
        "all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast",
        "reduce",     "gather",     "scatter",        "sendrecv", "hypercube"};
    for (std::size_t at = 0; at < programs.size(); ++at) {
      if (line.find(fmt::format("{}_perf", programs.at(at))) == line.npos) continue;
      program_ = at;
      return;
    }
  }

  void take_rank(Words words) {
    require_no_open_table();
    const auto on = std::ranges::find(words, "on");
    if (on == words.end() || on + 1 == words.end()) return;
    if (words.size() > 4 && words[3] == "Group" && words[4] != "0")
      throw InputError("the run is split into groups; calibrate on one without NCCL_TESTS_SPLIT");
    const std::uint64_t rank = parse_whole(words[2], most_ranks - 1);
    test_.machines.resize(std::max<std::size_t>(test_.machines.size(), rank + 1));
    test_.machines[rank] = on[1];
  }

  void require_no_open_table() const {
    if (rows_.empty()) return;
    throw_input_error(
        "the table is cut short after its row of {:.0f} bytes, without its \"Avg bus bandwidth\"",
        rows_.back().measurement.bytes);
  }

  Operation operation_of(const Row& row) const {
    if (given_) return *given_;
    if (program_) return static_cast<Operation>(*program_);
    const bool is_divided = row.measurement.bytes > row.count * row.value_bytes;
    if (row.reduces && !row.has_root)
      return is_divided ? Operation::reduce_scatter : Operation::allreduce;
    if (row.has_root && !is_divided) return row.reduces ? Operation::reduce : Operation::broadcast;
    if (!row.has_root && is_divided && row.is_checked)
      return row.is_checked_in_place ? Operation::allgather : Operation::alltoall;
    throw InputError("the table does not say which collective it is; give --collective");
  }

  /// The bus bandwidth depends on the ranks, and so does the count of a buffer that is divided.
  void settle_ranks(const Row& row) {
    const double parts = row.measurement.bytes / row.count / row.value_bytes;
    const double factor =
        row.bus_rate / row.algorithm_rate / (test_.operation == Operation::allreduce ? 2 : 1);
    const bool is_rooted =
        test_.operation == Operation::broadcast || test_.operation == Operation::reduce;
    const auto suits = [&](double ranks) {
      return row.algorithm_rate == 0 || std::abs(factor - (is_rooted ? 1 : 1 - 1 / ranks)) <=
                                            0.011 / row.algorithm_rate + 1e-4;
    };
    auto ranks = static_cast<double>(test_.machines.size());
    if (std::ranges::count(test_.machines, "") > 0) test_.machines.clear();
    if (ranks == 0)
      ranks = parts > 1 ? parts : suits(usual_ranks_) ? usual_ranks_ : 1 / (1 - factor);
    if (!(ranks > 1.5)) throw InputError("the run has one rank, so it sent nothing");
    test_.ranks = checked_ranks(std::round(ranks));
    if (suits(test_.ranks)) return;
    throw_input_error(
        "its bus bandwidth is not that of {} on {} ranks; check the list of ranks, or give "
        "--collective",
        operation_names.at(static_cast<std::size_t>(test_.operation)), test_.ranks);
  }

  void end_table() {
    // sendrecv_perf and hypercube_perf are no collectives of NCCL's. The former has an allreduce's
    // columns, but checks nothing in place.
    const auto is_sendrecv = [](const Row& row) {
      return row.reduces && !row.has_root && row.is_checked && !row.is_checked_in_place;
    };
    if (program_ ? *program_ >= operation_names.size()
                 : !given_ && !rows_.empty() && is_sendrecv(rows_.back())) {
      rows_.clear();
      test_ = {};
      program_.reset();
    }
    if (rows_.empty()) return;
    const Row quickest = std::ranges::max(rows_, {}, &Row::algorithm_rate);
    test_.operation = operation_of(quickest);
    settle_ranks(quickest);
    for (const Row& row : std::exchange(rows_, {}))
      test_.measurements.push_back(row.measurement);
    tests_.push_back(std::exchange(test_, {}));
    program_.reset();
  }

  std::optional<Operation> given_;
  Rank usual_ranks_;
  /// Of the table that is being read.
  std::optional<std::size_t> program_;
  NcclTest test_;
  std::vector<Row> rows_;
  /// The first columns of a row whose figures have not come yet.
  std::vector<std::string> broken_row_;
  std::vector<NcclTest> tests_;
};

}  // namespace

std::vector<NcclTest> read_nccl_tests(const Source& source, std::optional<Operation> operation,
                                      Rank usual_ranks) {
  NcclTestsReader reader(operation, usual_ranks);
  for_each_line(source, [&](std::string_view line) { reader.take(line); });
  try {
    return std::move(reader).finish();
  } catch (const InputError& error) {
    throw_input_error("{}: {}", printable(source.name), error.what());
  }
}

}  // namespace oarlock::fabric
