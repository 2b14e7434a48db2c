// Threads fill and prepare chunks of rows in parallel, and write them in turn.
#include "graph/engine/write_values.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/input/encoding.hpp"
#include "formats/npy.hpp"
#include "formats/write/writer.hpp"
#include "parallel/turns.hpp"

namespace oarlock::graph {
namespace {

constexpr std::uint64_t chunk_vertices = 4096;

/// The stored values of any of VertexValues.
template <class Values>
auto items_of(const Values& of) {
  if constexpr (requires { of.values; }) {
    return of.values;
  } else {
    return of;
  }
}

template <class Values>
constexpr bool are_vertices = std::is_same_v<Values, std::span<const Vertex>>;
template <class V>
constexpr bool are_vertices<detail::VertexNumbers<V>> = true;

template <class Values, class Item>
auto array_value(Item item) {
  if constexpr (std::is_same_v<Values, detail::DepthValues>) {
    return item == Depths::unreached ? HUGE_VAL : static_cast<double>(item);
  } else if constexpr (std::is_floating_point_v<Item>) {
    return item;
  } else {
    return static_cast<std::int64_t>(item);
  }
}

template <class Values>
using ArrayValue = decltype(array_value<Values>(items_of(std::declval<Values>())[0]));

/// Of the first vertices from `begin`: as many as VertexIds::look_up() takes.
void fill_ids(const VertexIds& ids, std::uint64_t begin, std::uint64_t end, formats::Column& into) {
  std::vector<std::uint64_t> vertices(std::min(end - begin, chunk_vertices));
  std::iota(vertices.begin(), vertices.end(), begin);
  ids.look_up(vertices, into);
}

/// A typed file states its types before its first row, so this reads all text ids beforehand.
std::string type_of_ids(const VertexIds& ids, std::uint64_t vertices, const std::string& output) {
  if (ids.kind() == formats::Kind::integer) return "int64";
  if (formats::is_text(formats::output_format_of(output))) return "binary";
  formats::Column some;
  for (std::uint64_t vertex = 0; vertex < vertices; vertex += some.size()) {
    fill_ids(ids, vertex, vertices, some);
    for (std::size_t row = 0; row < some.size(); ++row) {
      if (!formats::is_utf8(some.text(row))) return "binary";
    }
  }
  return "string";
}

template <class Values>
formats::Field value_field(const Values&, const formats::Field& id) {
  if (are_vertices<Values>) return id;
  if (std::is_integral_v<ArrayValue<Values>>)
    return {.kind = formats::Kind::integer, .type = "int64"};
  return {.kind = formats::Kind::real,
          .type = std::is_same_v<ArrayValue<Values>, float> ? "float" : "double"};
}

/// Of `vertices`, or fewer if the values are long ids.
template <class Values>
void fill_values(const Values& of, const VertexIds& ids, Range vertices, formats::Column& into) {
  const auto items = items_of(of).subspan(vertices.first, vertices.size());
  if constexpr (are_vertices<Values>) {
    std::vector<std::uint64_t> numbers(items.size());
    std::ranges::transform(items, numbers.begin(),
                           [](auto item) { return static_cast<std::uint64_t>(item); });
    if (std::ranges::max(numbers) >= items_of(of).size())
      throw InputError("a value to write is no vertex of this graph");
    ids.look_up(numbers, into);
  } else {
    for (const auto item : items) {
      if constexpr (std::is_integral_v<ArrayValue<Values>>) {
        into.values.push_back(array_value<Values>(item));
      } else {
        into.add_real(array_value<Values>(item));
      }
    }
  }
}

}  // namespace

void write_array(const VertexValues& values, const OutputFile& output) {
  const auto write = [&]<class Values>(const Values& of) {
    using T = ArrayValue<Values>;
    const auto items = items_of(of);
    const std::string type = fmt::format("{}{}", std::is_integral_v<T> ? 'i' : 'f', sizeof(T));
    output.write(formats::make_npy_header(type, {items.size()}));
    std::vector<T> chunk;
    for (std::size_t first = 0; first < items.size(); first += chunk.size()) {
      chunk.resize(std::min<std::size_t>(items.size() - first, mebibyte / sizeof(T)));
      std::ranges::transform(items.subspan(first, chunk.size()), chunk.begin(),
                             [&](auto value) { return array_value<Values>(value); });
      output.write({reinterpret_cast<const char*>(chunk.data()), chunk.size() * sizeof(T)});
    }
  };
  std::visit(write, values);
}

void write_values(Engine& engine, const VertexValues& values, const OutputFile& file,
                  const ValueNames& names) {
  engine.close_arcs();
  Team& team = engine.job().team;
  Console& console = engine.job().console;
  const VertexIds ids(engine.job().graph, engine.job().edge_memory_bytes, team.size());
  const std::uint64_t vertices = engine.vertices();
  const formats::Field id{
      .name = "id", .kind = ids.kind(), .type = type_of_ids(ids, vertices, names.output)};
  formats::Field value = std::visit([&](const auto& of) { return value_field(of, id); }, values);
  value.name = names.column;
  formats::Writer writer(file, names.output, {id, value}, {.reals = formats::RealStyle::brief});

  Progress progress(console, "writing", vertices);
  const auto write_chunk = [&](unsigned, std::uint64_t chunk, parallel::Turn turn) {
    formats::OutputBatch batch = writer.new_batch();
    formats::Column& id_column = batch.columns[0];
    formats::Column& value_column = batch.columns[1];
    const std::uint64_t begin = chunk * chunk_vertices;
    const std::uint64_t end = std::min<std::uint64_t>(begin + chunk_vertices, vertices);
    // A chunk is one batch, unless the ids are long.
    for (std::uint64_t vertex = begin; vertex < end;) {
      fill_ids(ids, vertex, end, id_column);
      std::visit(
          [&](const auto& of) {
            fill_values(of, ids, {vertex, vertex + id_column.size()}, value_column);
          },
          values);
      id_column.truncate(value_column.size());
      vertex += id_column.size();
      writer.prepare(batch);
      turn.wait();
      writer.write(batch);
    }
    turn.take([] {});
    progress.advance(end - begin);
  };
  parallel::Turn::for_tasks(team, team.size(), divide_up(vertices, chunk_vertices), "write",
                            write_chunk);
  writer.finish(console);
  engine.job().bytes_read += ids.bytes_read();
}

}  // namespace oarlock::graph

namespace oarlock::detail {

void write_values(graph::Engine& engine, const VertexValues& values, const std::string& path,
                  const std::string& column) {
  formats::check_output_name(path);
  World& world = engine.job().world;
  if (world.rank() == 0) {
    OutputFile file(path, false);
    graph::write_values(engine, values, file, {path, column});
    file.commit();
  }
  world.barrier();
}

}  // namespace oarlock::detail
