// A recursive descent over the grammar of docs/tables.md.
#include "table/query/query.hpp"

#include <algorithm>
#include <array>

#include "table/query/tokens.hpp"
#include "table/query/value_set.hpp"
#include "table/spelling.hpp"

namespace oarlock::table {
namespace {

using Form = Condition::Form;
using Sort = Token::Sort;

/// Deeper ones would threaten the stack, and each level takes a mask of rows.
constexpr unsigned most_nesting = 30;
/// Comparing all rows with one constant is so much faster than looking each up in a set.
constexpr std::size_t most_compared_constants = 8;

/// Which sides of a constant a comparison keeps.
struct Comparison {
  std::string_view symbol;
  bool below;
  bool equal;
  bool above;
};

constexpr Comparison equal_to{"=", false, true, false};
constexpr Comparison at_least{">=", false, true, true};
constexpr Comparison at_most{"<=", true, true, false};
constexpr std::array<Comparison, 8> comparisons{{equal_to,
                                                 at_least,
                                                 at_most,
                                                 {"==", false, true, false},
                                                 {"!=", true, false, true},
                                                 {"<>", true, false, true},
                                                 {"<", true, false, false},
                                                 {">", false, false, true}}};

/// A null has no text.
struct Constant {
  std::optional<std::string> text;
  bool is_quoted = false;
};

std::string describe_type(const StoredColumn& column) {
  return fmt::format("{} is {}{}", quote(column.name),
                     column.kind == Kind::text ? "text" : "of type " + printable(column.type),
                     column.remark.empty() ? "" : " (" + printable(column.remark) + ")");
}

StoredColumn result_of(Function function, const StoredColumn& argument) {
  if (function == Function::min || function == Function::max) return argument;
  if (function == Function::count) return {{.type = "int64"}};
  if (!argument.is_number() && argument.kind != Kind::boolean && !argument.is_empty_text()) {
    throw_input_error("--select: sum and mean take numbers, and {}", describe_type(argument));
  }
  if (function == Function::mean || argument.kind == Kind::real) {
    return {{.kind = Kind::real, .type = "double"}};
  }
  if (argument.kind != Kind::decimal) return {{.type = "int64"}};
  return {{.kind = Kind::decimal,
           .scale = argument.scale,
           .type = fmt::format("decimal128(38, {})", argument.scale)}};
}

class QueryParser {
 public:
  explicit QueryParser(const Table& table) : table_(table) {}

  Query parse(const QueryText& text) {
    if (text.where) {
      tokens_ = {"--where", *text.where};
      query_.where = either(false, 0);
      finish("and, or, or the end");
    }
    if (text.group_by) {
      tokens_ = {"--group-by", *text.group_by};
      do {
        const std::size_t key = column();
        if (std::ranges::count(query_.keys, key) == 0) query_.keys.push_back(key);
      } while (tokens_.accept(","));
      finish("a comma");
    }
    tokens_ = {"--select", text.select};
    is_grouped_ = text.group_by.has_value();
    do {
      if (!is_grouped_ && tokens_.accept("*")) {
        for (const StoredColumn& each : table_.columns()) {
          query_.outputs.push_back(shown(place_of(each)));
        }
      } else {
        query_.outputs.push_back(output());
      }
    } while (tokens_.accept(","));
    finish("a comma");
    query_.limit = text.limit;
    query_.lists_rows = !is_grouped_ && query_.aggregates.empty();
    if (!is_grouped_ && !query_.lists_rows && !query_.keys.empty()) refuse_plain(query_.keys[0]);
    for (std::size_t key = query_.keys.size(); key-- > 0;) {
      const auto shows = [&](const Output& output) { return output.is_key && output.place == key; };
      if (std::ranges::any_of(query_.outputs, shows)) continue;
      query_.outputs.insert(query_.outputs.begin(), {query_.columns[query_.keys[key]], true, key});
    }
    return std::move(query_);
  }

 private:
  void finish(std::string_view expected) const {
    if (tokens_.next().sort != Sort::end) tokens_.fail(expected);
  }

  std::string name() {
    const Sort sort = tokens_.next().sort;
    if (sort != Sort::word && sort != Sort::name) tokens_.fail("a column's name");
    return tokens_.take().text;
  }

  std::size_t column() { return place_of(table_.column(name())); }

  std::size_t place_of(const StoredColumn& found) {
    const auto in_table = static_cast<std::size_t>(&found - table_.columns().data());
    const auto known = std::ranges::find(query_.table_places, in_table);
    if (known != query_.table_places.end()) return known - query_.table_places.begin();
    query_.table_places.push_back(in_table);
    query_.columns.push_back(found);
    return query_.columns.size() - 1;
  }

  Output output() {
    const std::size_t start = tokens_.next().start;
    Tokens ahead = tokens_;
    ahead.take();
    Output made = ahead.sees("(") ? aggregate() : shown_key();
    if (!made.is_key) made.column.name = tokens_.since(start);
    if (tokens_.accept("as")) made.column.name = name();
    return made;
  }

  Output shown_key() {
    if (tokens_.sees("*")) tokens_.fail("an aggregate, such as count(*),");
    return shown(column());
  }

  Output shown(std::size_t place) {
    const auto key =
        static_cast<std::size_t>(std::ranges::find(query_.keys, place) - query_.keys.begin());
    if (key == query_.keys.size()) {
      if (is_grouped_) refuse_plain(place);
      query_.keys.push_back(place);
    }
    return {query_.columns[place], true, key};
  }

  [[noreturn]] void refuse_plain(std::size_t place) const {
    throw_input_error("--select: put {} in --group-by, or in count, sum, min, max or mean",
                      quote(query_.columns[place].name));
  }

  Function function() {
    if (tokens_.accept("count")) return Function::count;
    if (tokens_.accept("sum")) return Function::sum;
    if (tokens_.accept("min")) return Function::min;
    if (tokens_.accept("max")) return Function::max;
    if (tokens_.accept("mean") || tokens_.accept("avg")) return Function::mean;
    tokens_.fail("count, sum, min, max or mean");
  }

  Output aggregate() {
    Aggregate made{function()};
    tokens_.expect("(");
    if (tokens_.sees("distinct")) tokens_.fail("a column (for distinct values, use --group-by)");
    StoredColumn result{{.type = "int64"}};
    if (made.function == Function::count && (tokens_.accept("*") || tokens_.accept("1"))) {
      made.function = Function::count_rows;
    } else {
      made.column = column();
      result = result_of(made.function, query_.columns[made.column]);
    }
    tokens_.expect(")");
    query_.aggregates.push_back(made);
    return {result, false, query_.aggregates.size() - 1};
  }

  static Condition joined(bool needs_all, std::vector<Condition> parts) {
    if (parts.size() == 1) return std::move(parts.front());
    return {.form = needs_all ? Form::all_of : Form::any_of, .parts = std::move(parts)};
  }

  /// These give the condition under which their text is true, or false if `negated`.
  Condition either(bool negated, unsigned depth) {
    if (depth > most_nesting) tokens_.fail(fmt::format("brackets at most {} deep", most_nesting));
    std::vector<Condition> alternatives;
    do {
      std::vector<Condition> demands;
      do {
        demands.push_back(term(negated, depth));
      } while (tokens_.accept("and"));
      alternatives.push_back(joined(!negated, std::move(demands)));
    } while (tokens_.accept("or"));
    return joined(negated, std::move(alternatives));
  }

  Condition term(bool negated, unsigned depth) {
    while (tokens_.accept("not"))
      negated = !negated;
    if (tokens_.accept("(")) {
      Condition inner = either(negated, depth + 1);
      tokens_.expect(")");
      return inner;
    }
    const bool is_constant = tokens_.sees("null") || tokens_.sees("true") || tokens_.sees("false");
    if (!is_constant && (tokens_.next().sort == Sort::word || tokens_.next().sort == Sort::name)) {
      return test_of(column(), negated);
    }
    if (tokens_.next().sort == Sort::end) tokens_.fail("a condition");
    const Constant value = constant();
    const Comparison* const found = comparison();
    if (found == nullptr) tokens_.fail("a comparison");
    return compare(column(), {"", found->above, found->equal, found->below}, value, negated);
  }

  Condition test_of(std::size_t place, bool negated) {
    if (const Comparison* found = comparison()) return compare(place, *found, constant(), negated);
    if (tokens_.accept("is")) {
      negated ^= tokens_.accept("not");
      tokens_.expect("null");
      return {.form = negated ? Form::is_not_null : Form::is_null, .column = place};
    }
    const bool has_not = tokens_.accept("not");
    negated ^= has_not;
    std::vector<Condition> parts;
    if (tokens_.accept("between")) {
      parts.push_back(compare(place, at_least, constant(), negated));
      tokens_.expect("and");
      parts.push_back(compare(place, at_most, constant(), negated));
      return joined(!negated, std::move(parts));
    }
    if (tokens_.accept("in")) {
      tokens_.expect("(");
      do {
        parts.push_back(compare(place, equal_to, constant(), negated));
      } while (tokens_.accept(","));
      tokens_.expect(")");
      return parts.size() <= most_compared_constants ? joined(negated, std::move(parts))
                                                     : as_set(place, parts, negated);
    }
    if (has_not || query_.columns[place].kind != Kind::boolean) {
      tokens_.fail("=, !=, <, <=, >, >=, between, in or is null");
    }
    return compare(place, equal_to, {"true"}, negated);
  }

  /// One test in the place of a test of equality for each constant.
  static Condition as_set(std::size_t place, const std::vector<Condition>& tests, bool negated) {
    std::vector<Key> keys;
    std::vector<std::string> texts;
    for (const Condition& test : tests) {
      // No value is known to differ from a null.
      if (!test.is_test() && negated) return {.form = Form::any_of};
      if (test.end_text) {
        texts.push_back(test.first_text);
      } else if (test.least == test.greatest && test.least >= INT64_MIN &&
                 test.least <= INT64_MAX) {
        keys.push_back(static_cast<Key>(test.least));
      }
    }
    return {.form = negated ? Form::outside : Form::inside,
            .column = place,
            .values = std::make_shared<ValueSet>(std::move(keys), std::move(texts))};
  }

  const Comparison* comparison() {
    for (const Comparison& each : comparisons) {
      if (tokens_.accept(each.symbol)) return &each;
    }
    return nullptr;
  }

  Constant constant() {
    if (tokens_.accept("null")) return {};
    if (tokens_.sees("true") || tokens_.sees("false")) return {tokens_.take().text};
    const Tokens start = tokens_;
    const bool is_typed =
        tokens_.accept("date") || tokens_.accept("timestamp") || tokens_.accept("time");
    if (tokens_.next().sort == Sort::text) return {tokens_.take().text, true};
    const bool is_negative = !tokens_.accept("+") && tokens_.accept("-");
    if (is_typed || tokens_.next().sort != Sort::number) {
      start.fail("a number, or text or a date in single quotes,");
    }
    return {(is_negative ? "-" : "") + tokens_.take().text};
  }

  Condition compare(std::size_t place, Comparison keeps, const Constant& value, bool negated) {
    if (!value.text || query_.columns[place].is_empty_text()) return {.form = Form::any_of};
    if (keeps.below && keeps.above) return compare(place, equal_to, value, !negated);
    const StoredColumn& subject = query_.columns[place];
    Condition test{.form = negated ? Form::outside : Form::inside, .column = place};
    if (subject.kind == Kind::text && value.is_quoted) {
      if (subject.has_unread_dates && locate(*value.text, {{.kind = Kind::timestamp}})) {
        throw_input_error(
            "--where: {}, so it cannot be compared with the date {}; correct its cells",
            describe_type(subject), quote(*value.text));
      }
      const std::string successor = *value.text + '\0';
      if (!keeps.below) test.first_text = keeps.equal ? *value.text : successor;
      if (!keeps.above) test.end_text = keeps.equal ? successor : *value.text;
      return test;
    }
    const auto at = subject.kind == Kind::text ? std::nullopt : locate(*value.text, subject);
    if (!at) {
      throw_input_error("--where: {} and cannot be compared with {}{}", describe_type(subject),
                        quote(*value.text),
                        subject.kind == Kind::text   ? "; put that in single quotes"
                        : subject.kind == Kind::time ? "; write '14:30:00'"
                        : subject.kind >= Kind::date ? "; write '2024-01-31' or '2024-01-31 14:30'"
                                                     : "");
    }
    if (!keeps.below) test.least = at->floor + (keeps.equal && at->is_exact ? 0 : 1);
    if (!keeps.above) test.greatest = at->floor - (!keeps.equal && at->is_exact ? 1 : 0);
    return test;
  }

  const Table& table_;
  Tokens tokens_{"", ""};
  bool is_grouped_ = false;
  Query query_;
};

}  // namespace

std::vector<formats::Field> fields_of(const Query& query) {
  std::vector<formats::Field> fields;
  for (const Output& output : query.outputs) {
    const StoredColumn& column = output.column;
    fields.push_back(
        {.name = column.name, .kind = column.kind, .scale = column.scale, .type = column.type});
  }
  return fields;
}

Query parse_query(const QueryText& text, const Table& table) {
  return QueryParser(table).parse(text);
}

}  // namespace oarlock::table
