// A table's import from memory, its rows as a stream, and the text that a program has left for
// Spark. Each function takes over the socket that it is given.
#include <algorithm>

#include "base/text/units.hpp"
#include "bindings.hpp"
#include "formats/python/channel.hpp"
#include "table/answer.hpp"
#include "table/storage/import.hpp"

namespace oarlock::python {
namespace {

formats::Notes import_table(int socket, Work& work, const std::optional<std::string>& columns,
                            const std::filesystem::path& dataset, bool force) {
  return table::import_served_table(File(socket, "the table"), columns, dataset, force,
                                    {work.share.threads, work.share.memory_bytes, work.console});
}

/// Sends batches of `rows` that are large enough for Python's work on each not to count.
class ChannelSink final : public table::RowSink {
 public:
  explicit ChannelSink(int socket) : channel_(File(socket, "the socket to Python"), "the scan") {}

  void begin(const std::vector<formats::Field>& fields) override {
    for (const formats::Field& field : fields) {
      pending_.columns.push_back({.kind = field.kind});
    }
  }

  void write(formats::OutputBatch& batch) override {
    std::size_t bytes = 0;
    for (std::size_t at = 0; at < batch.columns.size(); ++at) {
      pending_.columns[at].append(batch.columns[at], 0, batch.columns[at].size());
      bytes += pending_.columns[at].memory_bytes();
    }
    if (bytes >= 2 * mebibyte) flush();
  }

  /// Ends with 0 rows.
  void finish() {
    if (pending_.columns[0].size() > 0) flush();
    channel_.send(Json::Object{{"rows", 0}});
  }

 private:
  void flush() {
    channel_.send(Json::Object{{"rows", pending_.columns[0].size()}});
    for (const formats::Column& column : pending_.columns) {
      channel_.send(column);
    }
    pending_.clear();
  }

  formats::Channel channel_;
  formats::OutputBatch pending_;
};

/// It has the dataset open from the start, and finds a faulty query then.
class RowScan {
 public:
  RowScan(const std::filesystem::path& dataset, const std::string& columns,
          const std::optional<std::string>& where, std::optional<std::uint64_t> limit,
          const Work& work)
      : table_(dataset), query_(table::parse_query({where, {}, columns, limit}, table_)) {
    if (!query_.lists_rows) throw InputError("scan takes columns, and aggregates are for query");
    table::check_budget(query_, work.share.memory_bytes, 1);
  }

  std::string fields() const {
    Json::List described;
    std::ranges::transform(table::fields_of(query_), std::back_inserter(described),
                           &formats::Field::to_json);
    return Json(std::move(described)).dump();
  }

  void send(int socket, Work& work) const {
    ChannelSink sink(socket);
    World world = World::alone();
    Team team({.threads = work.share.threads});
    table::run_query(table_, query_, {world, team, work.console, work.share.memory_bytes}, sink);
    sink.finish();
  }

 private:
  table::Table table_;
  table::Query query_;
};

/// Sends the `fields` and whether there is a `header`, then batches of `rows`, and last 0 rows. A
/// first row of `known_names` is a header; without them there is none.
void send_text(int socket, const std::filesystem::path& path, bool is_typed,
               const std::optional<std::vector<std::string>>& known_names) {
  formats::Channel channel(File(socket, "the socket to Python"), "reading " + path.string());
  Console console;
  formats::ReadJob job{.memory_bytes = gibibyte, .console = console};
  formats::Input input({path}, formats::Format::text, path.parent_path());
  const auto content = input.open(0);
  std::string_view start;
  for (std::size_t bytes = 4096; bytes <= 1 << 26 && start.find('\n') == start.npos; bytes *= 4) {
    start = content->peek(bytes);
    if (start.size() < bytes) break;
  }
  const bool has_tabs = start.find('\t') < start.find('\n');
  // Programs that print tabs do not quote.
  const formats::TableOptions options{
      .separator = has_tabs ? "tab" : ",",
      .quotes = has_tabs ? formats::Quotes::none : formats::Quotes::doubled,
      .header = known_names ? std::nullopt : std::optional(false),
      .skip_lines = 0,
      .skips_totals = false};
  const auto judge = [&](std::span<const std::string> row) {
    const auto is_known = [&](const std::string& name) {
      return std::ranges::count(*known_names, name) > 0;
    };
    return known_names && std::ranges::all_of(row, is_known) ? formats::Likeness::certain
                                                             : formats::Likeness::unknown;
  };
  const auto table = formats::open_table(
      input, options,
      {.is_free_form = false, .favours_data = true, .is_exact = true, .judge_names = judge}, job);
  std::vector<formats::ColumnRequest> requests;
  requests.reserve(table->fields().size());
  for (std::size_t column = 0; column < table->fields().size(); ++column) {
    requests.push_back(
        {column, is_typed ? formats::ColumnRequest::As::own : formats::ColumnRequest::As::text});
  }
  // What has been sent cannot be taken back, so a trial comes first.
  std::vector<formats::Field> fields = table->select(requests);
  if (is_typed && !table->read({})) fields = table->select(requests);

  Json::List described;
  std::ranges::transform(fields, std::back_inserter(described), &formats::Field::to_json);
  channel.send(
      Json::Object{{"fields", described}, {"header", table->layout()->header.has_value()}});
  table->read({.in_order = [&](const formats::Batch& batch, unsigned) {
    if (batch.rows == 0) return;
    channel.send(Json::Object{{"rows", batch.rows}});
    std::ranges::for_each(batch.columns,
                          [&](const formats::Column& column) { channel.send(column); });
  }});
  channel.send(Json::Object{{"rows", 0}});
}

}  // namespace

void bind_table(nb::module_& module) {
  const nb::arg any;
  module.def("import_table", import_table, any, any, nb::arg().none(), any, any, WithoutGil());
  nb::class_<RowScan>(module, "RowScan")
      .def(nb::init<const std::filesystem::path&, const std::string&,
                    const std::optional<std::string>&, std::optional<std::uint64_t>, const Work&>(),
           any, any, nb::arg().none(), nb::arg().none(), any)
      .def("fields", &RowScan::fields)
      .def("send", &RowScan::send, WithoutGil());
  module.def("send_text", send_text, any, any, any, nb::arg().none(), WithoutGil());
}

}  // namespace oarlock::python
