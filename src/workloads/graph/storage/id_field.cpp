// Ids are int64, string, or binary if any text is not UTF-8.
#include "graph/storage/id_field.hpp"

#include <algorithm>
#include <numeric>

#include "formats/input/encoding.hpp"
#include "formats/write/output_format.hpp"

namespace oarlock::graph {
namespace {

bool are_all_utf8(const VertexIds& ids, Range all) {
  formats::Column some;
  for (std::uint64_t first = all.first; first < all.last; first += some.size()) {
    std::vector<std::uint64_t> places(std::min<std::uint64_t>(all.last - first, 4096));
    std::iota(places.begin(), places.end(), first);
    ids.look_up(places, some);
    for (std::size_t row = 0; row < some.size(); ++row) {
      if (!formats::is_utf8(some.text(row))) return false;
    }
  }
  return true;
}

}  // namespace

formats::Field id_field(const VertexIds& ids, Range places, const std::string& output,
                        std::string name) {
  formats::Field field{.name = std::move(name), .kind = ids.kind(), .type = "int64"};
  if (field.kind == formats::Kind::integer) return field;
  const bool is_typed = !formats::is_text(formats::output_format_of(output));
  field.type = is_typed && are_all_utf8(ids, places) ? "string" : "binary";
  return field;
}

}  // namespace oarlock::graph
