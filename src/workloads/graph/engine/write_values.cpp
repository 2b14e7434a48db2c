// Threads fill and prepare chunks of rows in parallel, and write them in turn.
#include "graph/engine/write_values.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/npy.hpp"
#include "formats/write/writer.hpp"
#include "graph/storage/id_field.hpp"
#include "parallel/turns.hpp"
#include "ranks/fail_together.hpp"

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
constexpr bool are_roots = false;
template <class V>
constexpr bool are_roots<detail::SetRoots<V>> = true;

template <class Values>
constexpr bool are_vertices = are_roots<Values> || std::is_same_v<Values, std::span<const Vertex>>;

template <class Values, class Item>
auto array_value(Item item) {
  if constexpr (std::is_same_v<Values, detail::DepthValues>) {
    return item == Depths::unreached ? HUGE_VAL : static_cast<double>(item);
  } else if constexpr (std::is_floating_point_v<Item>) {
    return item;
  } else {
    if constexpr (std::is_same_v<Item, std::uint64_t>) {
      if (item >> 63U != 0) throw_input_error("{} is too large to write as a 64-bit integer", item);
    }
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

template <class Values>
formats::Field value_field(const Values&, const formats::Field& id) {
  if (are_vertices<Values>) return id;
  if (std::is_integral_v<ArrayValue<Values>>)
    return {.kind = formats::Kind::integer, .type = "int64"};
  return {.kind = formats::Kind::real,
          .type = std::is_same_v<ArrayValue<Values>, float> ? "float" : "double"};
}

/// Reads the values in the order of the ids. A value that is a vertex becomes its place.
/// Thread-safe.
template <class Values>
class OrderedValues {
 public:
  using T = ArrayValue<Values>;

  OrderedValues(Engine& engine, const Values& values) : items_(items_of(values)) {
    engine.close_arcs();
    // Without a renumbering a root has the lowest place already.
    const bool needs_lowest =
        are_roots<Values> && engine.job().graph.info().order != VertexOrder::ids;
    if (needs_lowest) lowest_ = engine.allocate(items_.size() * sizeof(std::uint32_t));
    ids_.emplace(engine.job().graph, engine.job().edge_memory_bytes, engine.job().team.size());
    if (needs_lowest) find_lowest(engine.job().team);
  }

  const VertexIds& ids() const { return *ids_; }

  std::vector<T> at(Range places) const {
    std::vector<std::uint64_t> numbers(places.size());
    ids_->numbers_from(places.first, numbers);
    if constexpr (are_vertices<Values>) {
      for (std::uint64_t& number : numbers) {
        number = static_cast<std::uint64_t>(items_[number]);
        if (number >= items_.size())
          throw InputError("a value to write is no vertex of this graph");
        if (lowest_) number = ~static_cast<const std::uint32_t*>(lowest_.get())[number];
      }
      if (!are_roots<Values>) ids_->to_places(numbers);
      return {numbers.begin(), numbers.end()};
    } else {
      std::vector<T> values(numbers.size());
      std::ranges::transform(numbers, values.begin(), [&](std::uint64_t number) {
        return array_value<Values>(items_[number]);
      });
      return values;
    }
  }

 private:
  void find_lowest(Team& team) {
    const auto offer = [&](Chunk chunk) {
      std::vector<std::uint64_t> places(chunk.size());
      ids_->places_from(chunk.first, places);
      for (const std::size_t vertex : chunk) {
        const std::atomic_ref held(
            static_cast<std::uint32_t*>(lowest_.get())[static_cast<std::uint64_t>(items_[vertex])]);
        const auto own = ~static_cast<std::uint32_t>(places[vertex - chunk.first]);
        for (std::uint32_t seen = held.load(std::memory_order_relaxed);
             seen < own && !held.compare_exchange_weak(seen, own, std::memory_order_relaxed);) {
        }
      }
    };
    parallel_for(team, items_.size(), offer,
                 {.schedule = Schedule::dynamic, .grain = 1 << 15, .name = "find lowest ids"});
  }

  decltype(items_of(std::declval<Values>())) items_;
  /// For each root, the complement of the lowest place in its set.
  std::shared_ptr<void> lowest_;
  std::optional<VertexIds> ids_;
};

/// Fewer than `places` if the values are long ids.
template <class Values>
void fill_values(const OrderedValues<Values>& ordered, Range places, formats::Column& into) {
  const auto values = ordered.at(places);
  if constexpr (are_vertices<Values>) {
    ordered.ids().look_up(std::vector<std::uint64_t>(values.begin(), values.end()), into);
  } else if constexpr (std::is_integral_v<ArrayValue<Values>>) {
    into.values.assign(values.begin(), values.end());
  } else {
    for (const auto value : values) {
      into.add_real(value);
    }
  }
}

/// `fill` gets the places of a batch.
void write_rows(Engine& engine, const VertexIds& ids, formats::Writer& writer,
                FunctionRef<void(Range, formats::Column&)> fill) {
  const std::uint64_t vertices = engine.vertices();
  Progress progress(engine.job().console, "writing", vertices);
  const auto write_chunk = [&](unsigned, std::uint64_t chunk, parallel::Turn turn) {
    formats::OutputBatch batch = writer.new_batch();
    formats::Column& id_column = batch.columns[0];
    formats::Column& value_column = batch.columns[1];
    const std::uint64_t begin = chunk * chunk_vertices;
    const std::uint64_t end = std::min<std::uint64_t>(begin + chunk_vertices, vertices);
    // A chunk is one batch, unless the ids are long.
    for (std::uint64_t place = begin; place < end;) {
      fill_ids(ids, place, end, id_column);
      fill({place, place + id_column.size()}, value_column);
      id_column.truncate(value_column.size());
      place += id_column.size();
      writer.prepare(batch);
      turn.wait();
      writer.write(batch);
    }
    turn.take([] {});
    progress.advance(end - begin);
  };
  Team& team = engine.job().team;
  parallel::Turn::for_tasks(team, team.size(), divide_up(vertices, chunk_vertices), "write",
                            write_chunk);
}

}  // namespace

void write_array(Engine& engine, const VertexValues& values, const OutputFile& file) {
  const auto write = [&]<class Values>(const Values& of) {
    using T = ArrayValue<Values>;
    const OrderedValues ordered(engine, of);
    const std::string type = fmt::format("{}{}", std::is_integral_v<T> ? 'i' : 'f', sizeof(T));
    file.write(formats::make_npy_header(type, {engine.vertices()}));
    constexpr std::uint64_t piece = 1 << 16;
    for (std::uint64_t first = 0; first < engine.vertices(); first += piece) {
      const std::vector<T> some = ordered.at({first, std::min(first + piece, engine.vertices())});
      file.write({reinterpret_cast<const char*>(some.data()), some.size() * sizeof(T)});
    }
    engine.job().bytes_read += ordered.ids().bytes_read();
  };
  std::visit(write, values);
}

void write_values(Engine& engine, const VertexValues& values, const OutputFile& file,
                  const ValueNames& names) {
  const auto write = [&]<class Values>(const Values& of) {
    const OrderedValues ordered(engine, of);
    const VertexIds& ids = ordered.ids();
    const formats::Field id = id_field(ids, engine.vertices(), names.output, "id");
    formats::Field value = value_field(of, id);
    value.name = names.column;
    formats::Writer writer(file, names.output, {id, value}, {.reals = formats::RealStyle::brief});
    write_rows(engine, ids, writer,
               [&](Range places, formats::Column& into) { fill_values(ordered, places, into); });
    writer.finish(engine.job().console);
    engine.job().bytes_read += ids.bytes_read();
  };
  std::visit(write, values);
}

}  // namespace oarlock::graph

namespace oarlock::detail {

void write_values(graph::Engine& engine, const VertexValues& values, const std::string& path,
                  const std::string& column) {
  formats::check_output_name(path);
  World& world = engine.job().world;
  ranks::fail_together(world, [&] {
    if (world.rank() != 0) return;
    OutputFile file(path, false);
    graph::write_values(engine, values, file, {path, column});
    file.commit();
  });
}

}  // namespace oarlock::detail
