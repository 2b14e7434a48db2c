// The tables that python/oarlock/_formats/read.py serves, and the choice between them and text.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "formats/python/channel.hpp"
#include "formats/table.hpp"

namespace oarlock::formats {
namespace {

std::vector<Field> fields_in(const Json& message) {
  std::vector<Field> fields;
  std::ranges::transform(message.at("fields").as_list(), std::back_inserter(fields),
                         Field::from_json);
  return fields;
}

Json read_request(Input& input, const ReadJob& job) {
  input.make_plain();
  // Only the row groups of Parquet are divided.
  InputShare share = job.share;
  share.cuts_parts = input.format() == Format::parquet;
  std::vector<Stretch> own(input.parts().size());
  for (const Stretch& stretch : share.stretches_of(input)) {
    own[stretch.part] = stretch;
  }
  Json::List files;
  for (const Part& part : input.parts()) {
    Json file = Json::Object{{"path", encode_path(part.path)}, {"name", part.name}};
    const Stretch& stretch = own[files.size()];
    if (share.count > 1) file.set("share", Json::List{stretch.first, stretch.last});
    // The libraries of the other formats open their files themselves.
    if (input.format() != Format::parquet && input.format() != Format::arrow)
      open_plain(part).fetch(0, part.bytes);
    files.push_back(std::move(file));
  }
  return Json::Object{{"task", "read"},
                      {"format", name_of(input.format())},
                      {"name", input.name()},
                      {"files", std::move(files)},
                      {"threads", job.slots},
                      {"memory", std::max(job.memory_bytes, 4 * mebibyte)},
                      {"scratch", encode_path(input.scratch())}};
}

bool is_finite_list(std::string_view bytes) {
  bool is_finite = true;
  for (std::size_t at = 0; at + sizeof(double) <= bytes.size(); at += sizeof(double)) {
    double value = 0;
    std::memcpy(&value, bytes.data() + at, sizeof value);
    is_finite &= std::isfinite(value);
  }
  return is_finite;
}

class PythonTable final : public SourceTable {
 public:
  PythonTable(Input& input, ReadJob& job)
      : SourceTable(input.name(), job), channel_("reading " + input.name()), parts_(input.parts()) {
    channel_.send(read_request(input, job));
    receive_fields(&input);
  }

  PythonTable(File socket, std::string name, ReadJob& job)
      : SourceTable(name, job),
        channel_(std::move(socket), "reading " + name),
        parts_{{{}, std::move(name)}} {
    receive_fields(nullptr);
  }

  std::string name_row(Place place) const override {
    return fmt::format("{}, row {} (counted from 0)", parts_[place.part].name, place.line);
  }

 private:
  void receive_fields(const Input* input) {
    const Json reply = channel_.receive();
    if (const Json* graph = reply.find("graph"))
      is_directed_graph_ = graph->at("directed").as_bool();
    set_fields(fields_in(reply), input);
  }

  std::vector<Field> select_stored(std::vector<ColumnRequest> requests, Surplus) override {
    requests_ = std::move(requests);
    Json::List columns;
    for (const ColumnRequest& request : requests_) {
      const auto as = std::array{"own", "real", "id"}[static_cast<std::size_t>(request.as)];
      columns.emplace_back(Json::Object{{"index", request.column}, {"as", as}});
    }
    channel_.send(Json::Object{{"columns", std::move(columns)}});
    return chosen_ = fields_in(channel_.receive());
  }

  void read_stored(FunctionRef<void(Batch&, unsigned)> parallel,
                   const Receiver::Take& in_order) override {
    // A batch has about an eighth of the memory.
    std::vector<Batch> batches(std::min(job_.slots, 4U));
    Progress progress(job_.console, "reading, row", 0);
    const auto fetch = [&](unsigned slot) {
      const Json message = channel_.receive();
      if (message.find("end") != nullptr) return false;
      Batch& batch = batches[slot];
      batch.rows = message.at("rows").as_unsigned();
      batch.part = std::min<std::size_t>(message.at("part").as_unsigned(), parts_.size() - 1);
      batch.lines = {{0, message.at("first_row").as_unsigned()}};
      batch.columns.resize(chosen_.size());
      for (std::size_t at = 0; at < chosen_.size(); ++at) {
        batch.columns[at].kind = chosen_[at].kind;
        channel_.receive(batch.columns[at], batch.rows);
      }
      progress.advance(batch.rows);
      return true;
    };
    const auto work = [&](unsigned slot) {
      check_presence(batches[slot]);
      parallel(batches[slot], slot);
    };
    Stages stages{static_cast<unsigned>(batches.size()), fetch, work};
    if (in_order) stages.finish = [&](unsigned slot) { in_order(batches[slot], slot); };
    job_.run(stages);
  }

  void check_presence(const Batch& batch) const {
    std::size_t first = batch.rows;
    std::size_t faulty = 0;
    for (std::size_t at = 0; at < requests_.size(); ++at) {
      const Column& column = batch.columns[at];
      const bool has_reals = column.kind == Kind::real || column.kind == Kind::list;
      if (requests_[at].presence != ColumnRequest::Presence::required ||
          (column.nulls.empty() && !has_reals))
        continue;
      for (std::size_t row = 0; row < first; ++row) {
        if (column.is_null(row) ||
            (column.kind == Kind::real && !std::isfinite(column.real(row))) ||
            (column.kind == Kind::list && !is_finite_list(column.text(row)))) {
          first = row;
          faulty = at;
        }
      }
    }
    if (first == batch.rows) return;
    throw_input_error("{}: {} is {}; correct the row or remove it{}",
                      name_row(batch.place_of(first)), describe_column(requests_[faulty].column),
                      batch.columns[faulty].is_null(first) ? "null" : "not finite",
                      requests_[faulty].remedy);
  }

  Channel channel_;
  std::vector<Part> parts_;
  std::vector<ColumnRequest> requests_;
  std::vector<Field> chosen_;
};

/// Python writes the sheet as CSV, so that its titles and header are found as any text's are.
void replace_with_sheets(Input& input, const TableOptions& options, const ReadJob& job) {
  Json request = read_request(input, job);
  request.set("sheet", options.sheet ? Json(*options.sheet) : Json());
  const Json::List files = request.at("files").as_list();
  for (std::size_t part = 0; part < files.size(); ++part) {
    Channel channel("reading " + input.parts()[part].name);
    request.set("files", Json::List{files[part]});
    channel.send(request.set("csv", encode_path(input.scratch_for(part))));
    channel.receive();
  }
}

}  // namespace

std::unique_ptr<SourceTable> open_python_table(File socket, std::string name, ReadJob& job) {
  return std::make_unique<PythonTable>(std::move(socket), std::move(name), job);
}

std::unique_ptr<SourceTable> open_table(Input& input, const TableOptions& options,
                                        Expectation expectation, ReadJob& job) {
  const std::string reason =
      fmt::format("{} is in the format {}", input.name(), name_of(input.format()));
  if (input.format() > Format::edge_list || input.format() == Format::npy ||
      (input.format() >= Format::graphml && input.format() < Format::edge_list &&
       expectation.least_columns < 2)) {
    throw_input_error("{}, which this command does not read", reason);
  }
  TableOptions text = options;
  if (input.format() == Format::xlsx) {
    options.refuse(reason, {"--format", "--columns", "--sheet", "--header", "--skip-lines",
                            "--comments", "--dates", "--totals"});
    replace_with_sheets(input, options, job);
    text.sheet.reset();
    text.encoding = "utf-8";
    text.separator = ",";
    text.quotes = Quotes::doubled;
    text.decimal = '.';
  } else if (!is_text(input.format())) {
    options.refuse(reason, {"--format", "--columns"});
    return std::make_unique<PythonTable>(input, job);
  }
  return open_text_table(std::make_unique<LineReader>(input, job.plan_lines(), text), text,
                         std::move(expectation), job);
}

}  // namespace oarlock::formats
