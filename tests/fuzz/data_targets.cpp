// Fuzzes the readers of graphs, points, arrays, manifests and queries.
#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "base/files/memory_file.hpp"
#include "formats/npy.hpp"
#include "fuzz/targets.hpp"
#include "graph/import/migration/version1_graph.hpp"
#include "graph/read/read_graph.hpp"
#include "graph/storage/graph_dataset.hpp"
#include "kmeans/read/table_points.hpp"
#include "store/datasets/manifest.hpp"
#include "support/files.hpp"
#include "table/query/query.hpp"

namespace oarlock::test {
namespace {

void promise(bool is_kept, const char* what) {
  if (!is_kept) throw std::logic_error(what);
}

struct InputFile : MemoryFile {
  explicit InputFile(std::string_view bytes) : MemoryFile("input") { file.write(bytes_of(bytes)); }
};

/// The other formats are their Python libraries' to parse.
void require_text(const InputFile& file) {
  if (formats::Input({file.path}).format() != formats::Format::text) throw InputError("no text");
}

/// Holds a reader to what EdgeSink promises the importer.
class CheckingSink : public graph::EdgeSink {
 public:
  void begin(const graph::SourceHeader& header) override { header_ = header; }

  void add_edges(unsigned worker, graph::Ids ends, std::span<const double> weights) override {
    add_vertices(worker, ends);
    promise(ends.size() % 2 == 0, "an edge has one end");
    if (!header_.value().weighted) return;
    promise(2 * weights.size() == ends.size(), "an edge has no weight");
    for (const double weight : weights)
      promise(std::isfinite(weight), "a weight is not finite");
  }

  void add_vertices(unsigned, graph::Ids ids) override {
    const auto& declared = header_.value().declared_vertices;
    promise(ids.size() <= most_ids, "a batch is too large");
    for (const std::string_view id : ids.texts) {
      promise(!declared && !id.empty() && id.size() <= longest_id_bytes &&
                  id.find_first_of("\t\n\r") == id.npos,
              "an id is not one that can be written");
    }
    for (const std::int64_t id : ids.integers) {
      promise(!declared || (id >= declared->first &&
                            static_cast<std::uint64_t>(id - declared->first) < declared->count),
              "an id was not declared");
    }
  }

  void found_negative_weight(const std::string&) override {}

 private:
  std::optional<graph::SourceHeader> header_;
};

void parse_graph_as(std::string_view bytes, const graph::ReadOptions& options) {
  Console console;
  CheckingSink sink;
  formats::ReadJob job{.memory_bytes = graph::least_read_bytes, .console = console};
  const InputFile file(bytes);
  require_text(file);
  graph::read_graph({file.path}, options, std::filesystem::temp_directory_path(), job, sink);
}

/// Takes a character from the front of `bytes`. A digit from 1 picks among `values`.
template <class Value>
std::optional<Value> take_flag(std::string_view& bytes, std::initializer_list<Value> values) {
  if (bytes.empty()) return std::nullopt;
  const std::size_t choice = static_cast<unsigned char>(bytes.front() - '0') % (values.size() + 1);
  bytes.remove_prefix(1);
  return choice == 0 ? std::nullopt : std::optional(values.begin()[choice - 1]);
}

void take_table_flags(std::string_view& bytes, formats::TableOptions& options) {
  options.separator = take_flag<std::string>(bytes, {",", ";", "tab", "space"});
  options.header = take_flag(bytes, {true, false});
  options.skip_lines = take_flag<std::uint64_t>(bytes, {0, 1, 2});
  options.decimal = take_flag(bytes, {'.', ','});
}

void parse_graph_with_flags(std::string_view bytes) {
  graph::ReadOptions options;
  take_table_flags(bytes, options.table);
  options.from = take_flag<std::string>(bytes, {"1", "2", "a"});
  options.to = take_flag<std::string>(bytes, {"1", "3", "b"});
  options.weight = take_flag<std::string>(bytes, {"none", "3", "w"});
  options.table.comments = take_flag(bytes, {true, false});
  parse_graph_as(bytes, options);
}

void parse_vertices(std::string_view bytes) {
  const auto edges = take_flag<std::string_view>(bytes, {"from,to\na,b\nb,c\n", "a b\nb c\n"});
  const InputFile vertices(bytes);
  require_text(vertices);
  parse_graph_as(edges.value_or("1\t2\n2\t3\n"), {.vertices = vertices.path});
}

void parse_points(std::string_view bytes, const formats::TableOptions& options) {
  const InputFile file(bytes);
  require_text(file);
  Console console;
  formats::ReadJob job{.memory_bytes = mebibyte, .console = console};
  formats::Input input({file.path});
  kmeans::TablePoints points(input, options, job);
  points.read([&](std::span<const double> values) {
    promise(values.size() % points.names().size() == 0, "a row is cut short");
    for (const double value : values)
      promise(std::isfinite(value), "a value is not finite");
  });
}

void parse_points_with_flags(std::string_view bytes) {
  formats::TableOptions options;
  take_table_flags(bytes, options);
  options.columns = take_flag<std::string>(bytes, {"1", "2-3", "x,y"});
  parse_points(bytes, options);
}

/// The cells of a table, with their types, or its error.
std::string read_table(const InputFile& file, const formats::TableOptions& options,
                       std::size_t block_bytes) {
  Console console;
  formats::ReadJob job{.console = console, .limits = formats::LineLimits{block_bytes}};
  formats::Input input({file.path});
  const auto table = formats::open_table(input, options, {.is_free_form = false}, job);
  std::vector<formats::ColumnRequest> requests;
  requests.reserve(table->fields().size());
  for (std::size_t column = 0; column < table->fields().size(); ++column) {
    requests.push_back({column});
  }
  std::string cells;
  const auto take = [&](const formats::Batch& batch, unsigned) {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      for (const formats::Column& column : batch.columns) {
        promise(column.size() == batch.rows, "a column has another length than its batch");
        cells += column.is_null(row)  ? "null"
                 : column.has_bytes() ? std::string(column.text(row))
                                      : std::to_string(column.values[row]);
        cells += fmt::format("@{}:{};", batch.place_of(row).line, static_cast<int>(column.kind));
      }
    }
  };
  table->select(requests);
  if (table->read({.in_order = take})) return cells;
  cells.clear();
  table->select(requests);
  promise(table->read({.in_order = take}), "a survey has left a type too narrow");
  return cells;
}

void parse_table(std::string_view bytes) {
  formats::TableOptions options;
  take_table_flags(bytes, options);
  options.quotes = take_flag(bytes, {formats::Quotes::backslash, formats::Quotes::none});
  const InputFile file(bytes);
  require_text(file);
  promise(read_table(file, options, mebibyte) == read_table(file, options, 5),
          "the cells depend on the size of a block");
}

void parse_npy(std::string_view bytes) {
  const auto header = formats::read_any_npy_header(InputFile(bytes).file);
  promise(header.data_offset <= bytes.size() &&
              header.elements <= (bytes.size() - header.data_offset) / header.element_bytes,
          "the array is longer than its file");
}

std::string npy_of(const std::string& header) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(48, '\0');
}

constexpr std::array graph_fixtures{"graph-v2-text.oar", "graph-v2-degree.oar",
                                    "graph-v2-neighbourhood.oar", "graph-v2-wide.oar"};

std::vector<std::string> manifests_of(std::span<const char* const> fixtures) {
  std::vector<std::string> manifests;
  for (const char* name : fixtures) {
    manifests.push_back(read_text(fixture(name) / store::manifest_name));
  }
  return manifests;
}

/// The folder has the arrays of all the fixtures. The manifest is sealed anew, or next to no input
/// would pass its checksum.
template <class Opened>
void open_manifest(std::string_view bytes, std::span<const char* const> fixtures) {
  static const TemporaryFolder folder;
  if (is_empty(folder.path())) {
    for (const char* name : fixtures) {
      copy(fixture(name), folder.path(),
           std::filesystem::copy_options::skip_existing | std::filesystem::copy_options::recursive);
    }
  }
  Json::Object content = Json::parse(bytes).as_object();
  std::erase_if(content, [](const auto& member) { return member.first == "checksum"; });
  folder.write(store::manifest_name, store::seal_manifest(content));
  const Opened opened(folder.path());
  if constexpr (std::same_as<Opened, graph::Version1Graph>) {
    opened.for_edges("", [](std::span<std::uint64_t>, std::span<const double>) {});
  }
  if constexpr (std::same_as<Opened, table::Table>) {
    std::uint64_t bytes_read = 0;
    opened.read_pieces(0, opened.segments(), bytes_read);
  }
}

/// The three flags are on a line each.
void parse_query_flags(std::string_view bytes) {
  static const table::Table opened(fixture("table-v1.oar"));
  table::QueryText text{.select = std::string(formats::take_line(bytes))};
  if (!bytes.empty()) text.where = formats::take_line(bytes);
  if (!bytes.empty()) text.group_by = bytes;
  table::parse_query(text, opened);
}

}  // namespace

std::vector<FuzzTarget> data_targets() {
  using namespace std::string_literals;
  return {
      {"graph",
       [](std::string_view bytes) { parse_graph_as(bytes, {}); },
       {"# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t1\n",
        "\xef\xbb\xbfsource,target,weight\r\n\"a, b\",c,1.5\r\nc,\"d\"\"\",2e3\r\n",
        "from;to;weight\n1;2;0,5\n2;3;1,25\n", "(1,2)\n(2,3)\n",
        "a b {'weight': 1.5}\nb c {'weight': 2}\n", "\xff\xfe\x31\0 \0\x32\0\n\0"s,
        "%%MatrixMarket matrix coordinate real symmetric\n% a\n3 3 2\n2 1 0.5\n3 2 1\n",
        "c roads\np sp 3 2\na 1 2 7\na 2 3 9\n", "% sym posweighted\n% 2 3 3\n1 2 4\n2 3 5\n"}},
      {"graph_flags",
       parse_graph_with_flags,
       {"11003330a,b,w\nx,y,1\ny,z,2\n", "22220021title\n1;2;0,5\n# a\n2;3;1,5\n",
        "00002200\"a\" \"b\"\n\"1\" 5 6\n\"2\" 6 7\n"}},
      {"vertices",
       parse_vertices,
       {"0# ids\n1\n2\n7\n", "1id,name\na,\"A, a\"\nd,D\n", "2id\na\nd\n",
        "1\"x\"\n\"1\" \"a\"\n\"2\" \"b\"\n"}},
      {"points_flags",
       parse_points_with_flags,
       {"11003x,y,name\n1,2,a\n3,4,b\n", "22222title\n1;2,5;3\n2;4,5;6\n"}},
      {"metis",
       [](std::string_view bytes) {
         parse_graph_as(bytes, {.table = {.format = formats::Format::metis}});
       },
       {"% a path\n3 2\n2\n1 3\n2\n", "3 2 011 1\n4 2 7\n5 1 7 3 9\n6 2 9\n"}},
      {"points",
       [](std::string_view bytes) { parse_points(bytes, {}); },
       {"x,y\n1.5,2\n-3e2,4\n", "x;y\r\n1,5;2,25\r\n3,5;4,75\r\n", "# two\n1 2\n3 4\n",
        "[1.0, 2.0]\n[3.0, 4.0]\n", "\"\",\"x\",\"y\"\n\"1\",1.5,2\n\"2\",3.5,4\n"}},
      {"table",
       parse_table,
       {"00000zip,city,day,amount\n01067,\"a,\"\"\nb\",2024-01-31,1234.5\n80331,Bern,2024-02-01,"
        "NA\n",
        "00000Sales;;\r\nwhen;n;ok\r\n31.01.2024 10:00;1.234,5;true\r\n1.2.2024;3;FALSE\r\n;;\r\n",
        "31001a\tb\n\"x\\\"y\"\t15 Mar 2024 1:05 PM UTC\n", "00000a\n9:30\n\n10:00:00.5\n"}},
      {"npy",
       parse_npy,
       {npy_of("{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }\n"),
        npy_of("{'descr': '>i8', 'fortran_order': True, 'shape': (6,), }\n")}},
      {"graph_manifest",
       [](std::string_view bytes) { open_manifest<graph::GraphDataset>(bytes, graph_fixtures); },
       manifests_of(graph_fixtures)},
      {"graph_v1_manifest",
       [](std::string_view bytes) {
         open_manifest<graph::Version1Graph>(bytes, std::array{"graph-v1.oar"});
       },
       {read_text(fixture("graph-v1.oar/manifest.json"))}},
      {"table_manifest",
       [](std::string_view bytes) {
         open_manifest<table::Table>(bytes, std::array{"table-v1.oar"});
       },
       {read_text(fixture("table-v1.oar/manifest.json"))}},
      {"query",
       parse_query_flags,
       {"count(*), sum(price) as total\nid >= 10 and not (ratio < 1.5e3 or city = 'it''s')",
        "city, min(day), mean(\"ratio\")\nday between '2020-01-01' and '2021-02-28'\ncity",
        "max(at)\nat > '2020-01-01 10:00:00.5' or price in (1.25, -3) or single is not null"}}};
}

}  // namespace oarlock::test
