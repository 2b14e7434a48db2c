// A query, read from its flags and bound to a table's columns.
#pragma once

#include <memory>
#include <optional>

#include "table/storage/table.hpp"

namespace oarlock::table {

class ValueSet;

struct QueryText {
  std::optional<std::string> where;
  std::optional<std::string> group_by;
  std::string select;
  std::optional<std::uint64_t> limit;
};

/// A condition without `not`, which has been pushed down to the tests. So it is enough to know
/// where a part is true: false and SQL's unknown never become true further up.
struct Condition {
  enum class Form { all_of, any_of, is_null, is_not_null, inside, outside };

  /// With no parts, `all_of` is true and `any_of` is not.
  Form form = Form::all_of;
  std::vector<Condition> parts;
  /// A place in Query::columns.
  std::size_t column = 0;
  /// The range of `inside` and `outside`, with both its ends.
  Int128 least = INT64_MIN;
  Int128 greatest = INT64_MAX;
  /// For text, from `first_text` up to but without `end_text`.
  std::string first_text;
  std::optional<std::string> end_text;
  /// If it is set, it takes the range's place.
  std::shared_ptr<const ValueSet> values;

  bool is_test() const { return form >= Form::is_null; }
};

enum class Function { count_rows, count, sum, mean, min, max };

struct Aggregate {
  Function function = Function::count_rows;
  /// A place in Query::columns, unless it counts rows.
  std::size_t column = 0;
};

/// A column of the answer.
struct Output {
  StoredColumn column;
  bool is_key = false;
  /// In Query::keys or Query::aggregates.
  std::size_t place = 0;
};

struct Query {
  /// Those that it uses, and their places in the table.
  std::vector<StoredColumn> columns;
  std::vector<std::size_t> table_places;
  Condition where;
  /// Whether it gives the table's rows, and not groups.
  bool lists_rows = false;
  std::optional<std::uint64_t> limit;
  /// Places in `columns`: those to group by, or those to list.
  std::vector<std::size_t> keys;
  std::vector<Aggregate> aggregates;
  std::vector<Output> outputs;
};

std::vector<formats::Field> fields_of(const Query& query);

/// Throws an InputError that names the flag and the place in it.
Query parse_query(const QueryText& text, const Table& table);

}  // namespace oarlock::table
