// Random tables and conditions, with answers that are worked out row by row.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <random>
#include <set>

#include "support/files.hpp"
#include "support/thread_ranks.hpp"
#include "table/results.hpp"
#include "table/storage/writer.hpp"

namespace oarlock::table {

/// The columns `whole`, `real` and `word`, which stand for the numbers in `cells`. A real is a
/// quarter of its number, so its sums are exact, and a word is its number with leading zeros.
class RandomTable {
 public:
  using Cell = std::optional<std::int64_t>;
  using Row = std::array<Cell, 3>;
  /// SQL's truth values in their order: 0 is false, 1 unknown and 2 true.
  using Test = std::function<int(const Row&)>;

  RandomTable(std::uint64_t seed, std::size_t segments, std::size_t most_rows) : random_(seed) {
    TableWriter writer(folder_.path(), false,
                       {{"whole", Kind::integer, 0, "int64"},
                        {"real", Kind::real, 0, "double"},
                        {"word", Kind::text, 0, "string"}});
    for (std::size_t segment = 0; segment < segments; ++segment) {
      add_segment(writer, 1 + random_() % most_rows);
    }
    writer.commit(Json::List{});
  }

  const std::filesystem::path& path() const { return folder_.path(); }

  /// On the first `columns` columns.
  std::pair<std::string, Test> condition(std::size_t columns, int depth = 3) {
    if (depth > 0 && random_() % 3 != 0) {
      const auto left = condition(columns, depth - 1);
      const auto right = condition(columns, depth - 1);
      const bool both = random_() % 2 == 0;
      const bool negated = random_() % 3 == 0;
      return {fmt::format("{}({} {} {})", negated ? "not " : "", left.first, both ? "and" : "or",
                          right.first),
              [=](const Row& row) {
                const int one = left.second(row);
                const int other = right.second(row);
                const int truth = both ? std::min(one, other) : std::max(one, other);
                return negated ? 2 - truth : truth;
              }};
    }
    const std::size_t column = random_() % columns;
    const char* const name = names[column];
    const Cell pivot = rows_[random_() % rows_.size()][column];
    if (!pivot) {
      return {fmt::format("{} is null", name), [=](const Row& row) { return row[column] ? 0 : 2; }};
    }
    const std::size_t form = random_() % 5;
    if (form == 4) return list_condition(column);
    return {fmt::format("{} {} {}", name, std::array{"<", "=", "!=", ">="}[form],
                        constant_of(column, *pivot)),
            [=](const Row& row) {
              const Cell cell = row[column];
              if (!cell) return 1;
              return std::array{cell < pivot, cell == pivot, cell != pivot, cell >= pivot}[form]
                         ? 2
                         : 0;
            }};
  }

  /// A short or a long list, with values that the column holds, one that it cannot, and nulls.
  std::pair<std::string, Test> list_condition(std::size_t column) {
    std::set<Cell> listed;
    std::vector<std::string> constants{std::array{"0.5", "0.1", "'x'"}[column]};
    const bool takes_nulls = random_() % 4 == 0;
    for (std::size_t left = std::array{2, 12, 300}[random_() % 3]; left > 0; --left) {
      const Cell cell = rows_[random_() % rows_.size()][column];
      if (!cell && !takes_nulls) continue;
      listed.insert(cell);
      constants.push_back(cell ? constant_of(column, *cell) : "null");
    }
    const bool negated = random_() % 2 == 0;
    return {fmt::format("{} {}in ({})", names[column], negated ? "not " : "",
                        fmt::join(constants, ", ")),
            [=](const Row& row) {
              if (!row[column]) return 1;
              const int truth = listed.contains(row[column]) ? 2 : listed.contains({}) ? 1 : 0;
              return negated ? 2 - truth : truth;
            }};
  }

  static constexpr const char* numbers =
      "count(*), count(real), sum(whole), sum(real), min(whole), max(real)";

  /// The rows for `numbers`, or with a key also its column and `min(word)`, as JSON.
  std::string expected(const Test& test, std::optional<std::size_t> key) const {
    constexpr std::int64_t null_key = INT64_MAX;
    std::map<std::int64_t, std::vector<Row>> groups;
    if (!key) groups[null_key];
    for (const Row& row : rows_) {
      if (test(row) != 2) continue;
      groups[key ? row[*key].value_or(null_key) : null_key].push_back(row);
    }
    Json::List answer;
    for (const auto& [group, rows] : groups) {
      const auto fold = [&](std::size_t column, const auto& combine) {
        Cell folded;
        for (const Row& row : rows) {
          if (row[column]) folded = folded ? combine(*folded, *row[column]) : *row[column];
        }
        return json_of(column, folded);
      };
      const auto reals =
          std::ranges::count_if(rows, [](const Row& row) { return row[1].has_value(); });
      Json::List line{rows.size(),
                      reals,
                      fold(0, std::plus()),
                      fold(1, std::plus()),
                      fold(0, std::ranges::min),
                      fold(1, std::ranges::max)};
      if (key) {
        line.insert(line.begin(), group == null_key ? Json() : json_of(*key, group));
        line.push_back(fold(2, std::ranges::min));
      }
      answer.emplace_back(std::move(line));
    }
    return Json(answer).dump();
  }

  /// The first rows that pass, with all three columns, as JSON.
  std::string expected_rows(const Test& test, std::size_t limit) const {
    Json::List answer;
    for (const Row& row : rows_) {
      if (test(row) != 2 || answer.size() == limit) continue;
      answer.emplace_back(Json::List{json_of(0, row[0]), json_of(1, row[1]), json_of(2, row[2])});
    }
    return Json(answer).dump();
  }

 private:
  static constexpr std::array names{"whole", "real", "word"};

  static std::string constant_of(std::size_t column, std::int64_t number) {
    return std::array{std::to_string(number), fmt::format("{}", real_of(number)),
                      "'" + word_of(number) + "'"}[column];
  }
  static double real_of(std::int64_t number) { return static_cast<double>(number) / 4; }
  static std::string word_of(std::int64_t number) { return fmt::format("{:012}", number); }
  static Json json_of(std::size_t column, Cell cell) {
    if (!cell) return {};
    return column == 0 ? Json(*cell) : column == 1 ? Json(real_of(*cell)) : Json(word_of(*cell));
  }

  /// Each piece has a spread and a share of nulls of its own, so that every width occurs.
  void add_segment(TableWriter& writer, std::size_t count) {
    std::vector<Row> rows(count);
    for (std::size_t column = 0; column < 3; ++column) {
      const std::uint64_t spread = std::uint64_t{1} << std::array{0, 3, 12, 20, 35}[random_() % 5];
      const std::uint64_t nulls = std::array{0U, 0U, 0U, 1U, 5U, 10U}[random_() % 6];
      for (std::size_t row = 0; row < count; ++row) {
        if (random_() % 10 < nulls) continue;
        rows[row][column] = static_cast<std::int64_t>(random_() % spread) - (column < 2 ? 4 : 0);
      }
    }
    SegmentValues columns{{Kind::integer}, {Kind::real}, {Kind::text}};
    for (const Row& row : rows) {
      row[0] ? columns[0].values.push_back(*row[0]) : columns[0].add_null();
      row[1] ? columns[1].add_real(real_of(*row[1])) : columns[1].add_null();
      row[2] ? columns[2].add_text(word_of(*row[2])) : columns[2].add_null();
    }
    writer.add_segments({&columns, 1}, team_);
    rows_.insert(rows_.end(), rows.begin(), rows.end());
  }

  test::TemporaryFolder folder_;
  std::mt19937_64 random_;
  Team team_{{.threads = 2}};
  std::vector<Row> rows_;
};

/// The report of a query on `ranks` ranks, each with a job that `adjust` may change.
inline Json ask(const std::filesystem::path& path, const QueryText& text, unsigned ranks = 1,
                unsigned threads = 1, const std::function<void(QueryContext&)>& adjust = {}) {
  return test::on_thread_ranks(ranks, [&](World& world) {
    Team team({.threads = threads});
    Console console;
    QueryContext context{world, team, console, 64 << 20};
    if (adjust) adjust(context);
    const Table table(path);
    const Query query = parse_query(text, table);
    return report_query(table, query, {}, context);
  });
}

}  // namespace oarlock::table
