// An open graph: its ids, and its algorithms' values in the order of those.
#include <algorithm>
#include <climits>
#include <numeric>

#include "calls.hpp"
#include "driver/open_graph.hpp"
#include "driver/options/options.hpp"

namespace oarlock::r {
namespace {

struct HeldGraph final : Held {
  /// The cache is for the ids, which are read once, in order.
  explicit HeldGraph(const std::string& dataset) : graph(dataset, 8 * mebibyte) {}
  driver::OpenGraph graph;
  /// NULL until they have been read.
  cpp11::sexp ids;
};

/// Returns the graph and what its manifest says.
cpp11::sexp open_graph(SEXP dataset) {
  auto held = std::make_unique<HeldGraph>(text_in(dataset));
  const graph::GraphDataset& graph = held->graph.dataset();
  const cpp11::sexp info =
      to_r(graph.info().to_json().set("generation", graph.dataset().generation()));
  return static_cast<SEXP>(cpp11::writable::list({hold(std::move(held)), info}));
}

template <class To, class From>
cpp11::sexp numbers_as(std::span<const From> values) {
  constexpr bool is_real = std::is_same_v<To, double>;
  cpp11::sexp result = cpp11::safe[Rf_allocVector](is_real ? REALSXP : INTSXP, std::ssize(values));
  const auto convert = [](From value) { return static_cast<To>(value); };
  if constexpr (is_real) {
    std::ranges::transform(values, REAL(result), convert);
  } else {
    std::ranges::transform(values, INTEGER(result), convert);
  }
  return result;
}

/// As R's integers if all fit, then as doubles if those are exact, and otherwise as text.
cpp11::sexp whole_numbers(std::span<const std::int64_t> values) {
  const auto all_within = [&](std::int64_t most) {
    return std::ranges::all_of(values, [=](auto value) { return value >= -most && value <= most; });
  };
  if (all_within(INT_MAX)) return numbers_as<int>(values);
  if (all_within((std::int64_t{1} << 53) - 1)) return numbers_as<double>(values);
  std::vector<std::string> texts(values.size());
  std::ranges::transform(values, texts.begin(), [](auto value) { return std::to_string(value); });
  return native_texts(texts);
}

cpp11::sexp read_ids(driver::OpenGraph& graph) {
  const auto look_ups = graph.look_ups([] { poll_interrupt(); });
  const std::uint64_t count = graph.dataset().info().vertices;
  const bool are_text = look_ups->ids.kind() == formats::Kind::text;
  cpp11::sexp texts =
      cpp11::safe[Rf_allocVector](STRSXP, are_text ? static_cast<R_xlen_t>(count) : 0);
  std::vector<std::int64_t> integers;
  std::vector<std::uint64_t> places;
  formats::Column some;
  for (std::uint64_t first = 0; first < count; first += some.size()) {
    poll_interrupt();
    places.resize(std::min<std::uint64_t>(count - first, 8192));
    std::iota(places.begin(), places.end(), first);
    look_ups->ids.look_up(places, some);
    if (!are_text) {
      integers.insert(integers.end(), some.values.begin(), some.values.end());
      continue;
    }
    cpp11::unwind_protect([&] {
      for (std::size_t at = 0; at < some.size(); ++at) {
        const std::string_view id = some.text(at);
        SET_STRING_ELT(texts, static_cast<R_xlen_t>(first + at),
                       Rf_mkCharLenCE(id.data(), static_cast<int>(id.size()), CE_UTF8));
      }
    });
  }
  return are_text ? texts : whole_numbers(integers);
}

cpp11::sexp vertex_ids(SEXP handle) {
  auto& held = held_in<HeldGraph>(handle);
  if (held.ids.data() == R_NilValue) held.ids = read_ids(held.graph);
  // data.table changes columns in place.
  return cpp11::safe[Rf_duplicate](held.ids);
}

template <class T>
std::span<const T> values_as(const graph::ValueArray& values) {
  return {reinterpret_cast<const T*>(values.memory.data()), values.memory.size() / sizeof(T)};
}

/// Returns the values, or NULL with an output, and the report. Values that name vertices are
/// their places among the ids, from 0.
cpp11::sexp analyse(SEXP handle, SEXP algorithm, SEXP options, SEXP given) {
  graph::Analysis analysis{.algorithm = &find_algorithm(text_in(algorithm))};
  SEXP names = Rf_getAttrib(options, R_NamesSymbol);
  for (R_xlen_t at = 0; at < Rf_xlength(options); ++at) {
    analysis.arguments.emplace(CHAR(STRING_ELT(names, at)), CHAR(STRING_ELT(options, at)));
  }
  driver::Keywords flags = keywords_in(given);
  driver::JobOptions job;
  add_share_options(flags, job);
  flags.text("--output", {}, analysis.output, {});
  flags.flag("--force", analysis.force, {});
  flags.finish();
  driver::OpenGraph::Budget budget{.memory_bytes = job.memory_bytes};
  if (job.threads) budget.threads = static_cast<unsigned>(*job.threads);
  driver::OpenGraph::Analysed result;
  run_heard(job.quiet, [&](const Console::Listener& listener) {
    result = held_in<HeldGraph>(handle).graph.analyse(analysis, budget, listener);
  });
  const graph::ValueArray& found = result.values;
  const cpp11::sexp values = found.type == "i8"   ? whole_numbers(values_as<std::int64_t>(found))
                             : found.type == "f4" ? numbers_as<double>(values_as<float>(found))
                             : found.type == "f8" ? numbers_as<double>(values_as<double>(found))
                                                  : cpp11::sexp();
  return static_cast<SEXP>(cpp11::writable::list({values, to_r(result.report)}));
}

}  // namespace

void add_graph_routines(Routines& routines) {
  routines.insert(routines.end(), {routine<open_graph>("open_graph"),
                                   routine<vertex_ids>("vertex_ids"), routine<analyse>("analyse")});
}

}  // namespace oarlock::r
