// Joins the reader's batches into segments.
#include "table/storage/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "base/text/text.hpp"
#include "base/text/units.hpp"
#include "parallel/pipelines/stage_runner.hpp"
#include "store/datasets/source_stamp.hpp"
#include "store/datasets/user_input.hpp"
#include "table/storage/table.hpp"
#include "table/storage/writer.hpp"

namespace oarlock::table {
namespace {

namespace fs = std::filesystem;

/// A header's cell may have line breaks, be empty, or repeat another.
std::vector<std::string> name_columns(const formats::SourceTable& source) {
  std::vector<std::string> names = source.names();
  std::set<std::string> taken;
  for (std::size_t at = 0; at < names.size() && source.layout() != nullptr; ++at) {
    std::string& name = names[at];
    std::ranges::replace_if(
        name, [](char letter) { return letter == '\n' || letter == '\r' || letter == '\t'; }, ' ');
    name = fmt::format("{}", fmt::join(split(name, ' '), " "));
    if (name.empty()) name = fmt::format("column{}", at + 1);
    while (!taken.insert(name).second) {
      name += fmt::format("_{}", at + 1);
    }
  }
  return names;
}

/// Cuts batches into segments, and hands the writer enough of those at a time to occupy a team.
class SegmentBuilder {
 public:
  /// The segments have the batches' columns at `places`.
  SegmentBuilder(TableWriter& writer, std::vector<std::size_t> places, std::uint64_t memory_bytes,
                 Team& team)
      : writer_(writer),
        places_(std::move(places)),
        // Values are held about four times: in vectors that double, as their codes, and encoded.
        held_limit_(memory_bytes / 8),
        segment_limit_(std::min(held_limit_, 128 * mebibyte)),
        segments_(divide_up(8 * team.size(), places_.size())),
        team_(team) {}

  void add(const formats::Batch& batch) {
    std::uint64_t row_bytes = 1;
    for (const std::size_t place : places_) {
      row_bytes += batch.columns[place].memory_bytes() / std::max<std::size_t>(batch.rows, 1);
    }
    for (std::size_t first = 0; first < batch.rows;) {
      SegmentValues& segment = segments_[full_];
      segment.resize(places_.size());
      const std::size_t count = std::min({batch.rows - first, most_segment_rows - segment[0].size(),
                                          (segment_limit_ - segment_bytes_) / row_bytes + 1});
      for (std::size_t at = 0; at < places_.size(); ++at) {
        segment[at].kind = batch.columns[places_[at]].kind;
        segment[at].append(batch.columns[places_[at]], first, count);
      }
      first += count;
      segment_bytes_ += count * row_bytes;
      if (segment[0].size() < most_segment_rows && segment_bytes_ < segment_limit_) continue;
      // The next segment is likely to be as large.
      const bool has_room = (held_bytes_ += segment_bytes_) + segment_bytes_ <= held_limit_;
      segment_bytes_ = 0;
      if (++full_ == segments_.size() || !has_room) flush();
    }
  }

  void flush() {
    const auto held = std::span(segments_).first(full_ + (segment_bytes_ > 0 ? 1 : 0));
    writer_.add_segments(held, team_);
    for (formats::Column& column : held | std::views::join) {
      column.truncate(0);
    }
    full_ = held_bytes_ = segment_bytes_ = 0;
  }

 private:
  TableWriter& writer_;
  std::vector<std::size_t> places_;
  std::uint64_t held_limit_;
  std::uint64_t segment_limit_;
  std::vector<SegmentValues> segments_;
  Team& team_;
  std::size_t full_ = 0;
  /// Of the full segments, and of the one after them.
  std::uint64_t held_bytes_ = 0;
  std::uint64_t segment_bytes_ = 0;
};

class TableImport {
 public:
  TableImport(const fs::path& dataset, bool force, std::vector<fs::path> files,
              const ImportJob& context)
      : dataset_(dataset),
        force_(force),
        files_(std::move(files)),
        stamp_(files_),
        memory_bytes_(context.memory_bytes),
        team_({.threads = context.threads}),
        reading_{context.memory_bytes / 2, 2 * context.threads, parallel::stage_runner(team_),
                 context.console} {
    // A name that is taken should show before a long pass over a file.
    std::ignore = store::DatasetWriter(dataset, force);
  }

  formats::ReadJob& reading() { return reading_; }

  formats::Notes run(formats::SourceTable& source, const std::optional<std::string>& columns) {
    if (source.fields().empty()) throw_input_error("{} is empty", source.name());
    if (source.layout() != nullptr && !source.layout()->short_header.empty()) {
      throw_input_error("{}; name them all, or pass --skip-lines and --header no",
                        source.layout()->short_header);
    }
    names_ = name_columns(source);
    choose_columns(source, columns);
    while (!write(source)) {
    }
    return reading_.notes;
  }

 private:
  void choose_columns(const formats::SourceTable& source, const std::optional<std::string>& list) {
    std::vector<std::size_t> columns(names_.size());
    std::iota(columns.begin(), columns.end(), 0);
    if (list) columns = formats::find_columns(*list, names_);
    std::set<std::string_view> taken;
    for (const std::size_t column : columns) {
      const formats::Field& field = source.fields()[column];
      if (!taken.insert(names_[column]).second) {
        throw_input_error("{} has two columns named {}; rename one", source.name(),
                          quote(field.name));
      }
      if (field.kind <= Kind::text) {
        requests_.push_back({column});
        continue;
      }
      left_out_.emplace_back(Json::Object{{"name", field.name}, {"type", field.type}});
      reading_.note(fmt::format("the column {} is left out: its type, {}, is not supported",
                                quote(field.name), printable(field.type)));
    }
    if (requests_.empty())
      throw_input_error("{} has no column of a type that can be imported", source.name());
  }

  /// Returns false if the columns' types proved too narrow.
  bool write(formats::SourceTable& source) {
    std::vector<formats::Field> fields;
    std::vector<std::size_t> places;
    const std::vector<formats::Field> selected = source.select(requests_);
    for (std::size_t at = 0; at < selected.size(); ++at) {
      if (selected[at].kind == Kind::other) continue;
      fields.emplace_back(selected[at]).name = names_[requests_[at].column];
      places.push_back(at);
    }
    if (fields.empty()) throw_input_error("{} has no column with a name or a value", source.name());
    TableWriter writer(dataset_, force_, fields, files_);

    SegmentBuilder segments(writer, std::move(places), memory_bytes_, team_);
    std::uint64_t empty_rows = 0;
    const auto take = [&](const formats::Batch& batch, unsigned) {
      empty_rows += batch.empty_rows;
      segments.add(batch);
    };
    if (!source.read({.in_order = take})) return false;
    segments.flush();
    stamp_.verify();
    writer.commit(left_out_);

    if (empty_rows > 0) {
      reading_.note(fmt::format("{}: left out {} rows of empty cells", source.name(),
                                format_count(empty_rows)));
    }
    for (const formats::Field& field : fields) {
      if (field.remark.empty()) continue;
      reading_.note(
          fmt::format("the column {} is text, since {}", quote(field.name), field.remark));
    }
    return true;
  }

  fs::path dataset_;
  bool force_;
  std::vector<fs::path> files_;
  store::SourceStamp stamp_;
  std::uint64_t memory_bytes_;
  Team team_;
  formats::ReadJob reading_;
  std::vector<std::string> names_;
  std::vector<formats::ColumnRequest> requests_;
  Json::List left_out_;
};

}  // namespace

formats::Notes import_table(const formats::Inputs& inputs, const formats::TableOptions& options,
                            const fs::path& dataset, bool force, const ImportJob& context) {
  if (store::names_dataset(inputs)) {
    throw_input_error("{} is a dataset already; query it as it is, or copy the folder",
                      printable(inputs[0]));
  }
  TableImport import(dataset, force, formats::list_paths(inputs), context);
  formats::Input input(inputs, options.format, dataset);
  // Text is read again if a late cell widens a column's type.
  input.keep_pipes();
  return import.run(*formats::open_table(input, options, {.is_free_form = false}, import.reading()),
                    options.columns);
}

formats::Notes import_served_table(File socket, const std::optional<std::string>& columns,
                                   const fs::path& dataset, bool force, const ImportJob& context) {
  TableImport import(dataset, force, {}, context);
  return import.run(*formats::open_python_table(std::move(socket), "the table", import.reading()),
                    columns);
}

OpenedTable open_table(const formats::Inputs& given, const formats::TableOptions& options,
                       const ImportJob& context) {
  const formats::Inputs inputs = formats::expand_patterns(given);
  if (store::names_dataset(inputs)) {
    options.refuse(printable(inputs[0]) + " is a dataset already");
    return {inputs[0]};
  }
  const auto import = [&](const fs::path& entry) {
    store::ImportCache::keep_notes(entry, import_table(inputs, options, entry, true, context));
    const Table table(entry);
    context.console.note(fmt::format("imported {}: {} rows of {} columns", formats::name_of(inputs),
                                     format_count(table.rows()), table.columns().size()));
  };
  const std::string key =
      fmt::format("{} {} {}", dataset_kind, dataset_version, options.fingerprint());
  store::CachedImport entry = store::import_cached(
      inputs, {}, key, context.console, [](const fs::path& path) { const Table trial(path); },
      import);
  return {entry.path(), std::move(entry)};
}

}  // namespace oarlock::table
