// The columns are read where R has them. R does not run meanwhile, so nothing moves.
#include "frame_table.hpp"

#include <algorithm>
#include <cmath>

#include "formats/table.hpp"

namespace oarlock::r {
namespace {

using formats::ColumnRequest;
using formats::Kind;

struct FrameColumn {
  enum class Type { integer, integer64, real, text, other };

  formats::Field field;
  Type type = Type::other;
  const void* data = nullptr;

  template <class T>
  T at(std::size_t row) const {
    return static_cast<const T*>(data)[row];
  }

  bool is_missing(std::size_t row) const {
    if (type == Type::real) return std::isnan(at<double>(row));
    if (type == Type::text) return at<SEXP>(row) == NA_STRING;
    return type == Type::integer ? at<int>(row) == NA_INTEGER : at<std::int64_t>(row) == INT64_MIN;
  }

  /// Of integers of either width.
  std::int64_t integer(std::size_t row) const {
    return type == Type::integer ? at<int>(row) : at<std::int64_t>(row);
  }
};

FrameColumn column_of(SEXP values, const std::string& name) {
  using Type = FrameColumn::Type;
  if (values == R_NilValue) return {{name, Kind::other, 0, "other"}};
  const void* const data = cpp11::safe[DATAPTR_RO](values);
  if (Rf_isString(values)) return {{name, Kind::text, 0, "string"}, Type::text, data};
  if (TYPEOF(values) != REALSXP) return {{name, Kind::integer, 0, "int32"}, Type::integer, data};
  if (Rf_inherits(values, "integer64"))
    return {{name, Kind::integer, 0, "int64"}, Type::integer64, data};
  return {{name, Kind::real, 0, "double"}, Type::real, data};
}

/// It serves the requests of a graph's reader: ids, and weights.
class FrameTable final : public formats::SourceTable {
 public:
  FrameTable(std::string name, std::vector<FrameColumn> columns, std::size_t rows,
             formats::ReadJob& job)
      : SourceTable(std::move(name), job), columns_(std::move(columns)), rows_(rows) {
    std::vector<formats::Field> fields;
    std::ranges::transform(columns_, std::back_inserter(fields), &FrameColumn::field);
    set_fields(std::move(fields), nullptr);
  }

  std::string name_row(formats::Place place) const override {
    return fmt::format("{}, row {}", name(), place.line + 1);
  }

 private:
  using Type = FrameColumn::Type;

  Kind kind_of(const ColumnRequest& request) const {
    if (request.as == ColumnRequest::As::real) return Kind::real;
    return columns_[request.column].type == Type::text ? Kind::text : Kind::integer;
  }

  std::vector<formats::Field> select_stored(std::vector<ColumnRequest> requests,
                                            formats::Surplus) override {
    requests_ = std::move(requests);
    std::vector<formats::Field> chosen;
    for (const ColumnRequest& request : requests_) {
      const FrameColumn& column = columns_[request.column];
      const bool wants_number = request.as == ColumnRequest::As::real;
      if (column.type == Type::other || (wants_number && column.type == Type::text)) {
        throw_input_error("{}: {} does not hold {}; convert it{}", name(),
                          describe_column(request.column),
                          wants_number ? "numbers" : "numbers or text", request.remedy);
      }
      chosen.push_back({column.field.name, kind_of(request)});
    }
    return chosen;
  }

  void fill(const ColumnRequest& request, Range rows, formats::Column& into) const {
    const FrameColumn& column = columns_[request.column];
    const auto refuse = [&](std::size_t row, const char* fault) {
      throw_input_error("{}: {} is {}; correct the row or remove it{}", name_row({0, row}),
                        describe_column(request.column), fault, request.remedy);
    };
    into.kind = kind_of(request);
    into.truncate(0);
    for (const std::size_t row : rows) {
      if (column.is_missing(row)) refuse(row, "NA");
      if (column.type == Type::text) {
        into.add_text(CHAR(column.at<SEXP>(row)));
      } else if (column.type != Type::real) {
        const std::int64_t value = column.integer(row);
        into.kind == Kind::real ? into.add_real(static_cast<double>(value))
                                : into.values.push_back(value);
      } else if (const auto value = column.at<double>(row); into.kind == Kind::real) {
        if (std::isinf(value)) refuse(row, "not finite");
        into.add_real(value);
      } else {
        if (value != std::trunc(value)) refuse(row, "not a whole number");
        if (std::abs(value) >= 0x1p53) refuse(row, "2^53 or more, where doubles lose digits");
        into.values.push_back(static_cast<std::int64_t>(value));
      }
    }
  }

  void read_stored(FunctionRef<void(formats::Batch&, unsigned)> parallel,
                   const formats::Receiver::Take& in_order) override {
    std::vector<formats::Batch> batches(job_.slots);
    // Room for ids of a hundred bytes, which are held more than once.
    const std::size_t batch_rows =
        std::clamp<std::size_t>(job_.memory_bytes / job_.slots / 1024, 64, 1 << 16);
    Progress progress(job_.console, "reading", rows_);
    std::size_t next = 0;
    const auto fetch = [&](unsigned slot) {
      formats::Batch& batch = batches[slot];
      batch.rows = std::min(batch_rows, rows_ - next);
      batch.lines = {{0, next}};
      next += batch.rows;
      progress.advance(batch.rows);
      return batch.rows > 0;
    };
    const auto work = [&](unsigned slot) {
      formats::Batch& batch = batches[slot];
      const std::size_t first = batch.lines[0].second;
      batch.columns.resize(requests_.size());
      for (std::size_t at = 0; at < requests_.size(); ++at) {
        fill(requests_[at], {first, first + batch.rows}, batch.columns[at]);
      }
      parallel(batch, slot);
    };
    Stages stages{job_.slots, fetch, work};
    if (in_order) stages.finish = [&](unsigned slot) { in_order(batches[slot], slot); };
    job_.run(stages);
  }

  std::vector<FrameColumn> columns_;
  std::size_t rows_;
  std::vector<ColumnRequest> requests_;
};

}  // namespace

graph::OpenTable table_of_frame(SEXP frame, const std::string& name) {
  const std::vector<std::string> names = bytes_in(Rf_getAttrib(frame, R_NamesSymbol));
  std::vector<FrameColumn> columns;
  R_xlen_t rows = 0;
  for (SEXP values : cpp11::list(frame)) {
    columns.push_back(column_of(values, names[columns.size()]));
    rows = std::max(rows, Rf_xlength(values));
  }
  return
      [=](formats::ReadJob& job) { return std::make_unique<FrameTable>(name, columns, rows, job); };
}

}  // namespace oarlock::r
