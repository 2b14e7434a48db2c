// Converts GraphInfo to and from a manifest's attributes.
#include "graph/storage/graph_info.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace oarlock::graph {
namespace {

constexpr std::array<std::string_view, 3> id_kind_names{"range", "integer", "text"};
constexpr std::array<std::string_view, 3> order_names{"ids", "degree", "neighbourhood"};
constexpr std::array<std::string_view, 3> duplicates_names{"both", "min", "sum"};

}  // namespace

std::string_view name_of(Duplicates duplicates) {
  return duplicates_names[static_cast<std::size_t>(duplicates)];
}

Json GraphInfo::to_json() const {
  Json json = Json::Object{{"vertices", vertices},
                           {"edges", edges},
                           {"self_loops", self_loops},
                           {"merged_edges", merged_edges},
                           {"directed", directed},
                           {"weighted", weighted},
                           {"ids", id_kind_names[static_cast<std::size_t>(ids)]}};
  if (ids == IdKind::range) json.set("first_id", first_id);
  if (weights_are_counts) json.set("weights_are_counts", true);
  if (duplicates) json.set("duplicates", name_of(*duplicates));
  if (!negative_weight_at.empty()) json.set("negative_weight_at", printable(negative_weight_at));
  json.set("order", order_names[static_cast<std::size_t>(order)]).set("vertex_bytes", vertex_bytes);
  json.set("largest_degree", largest_degree).set("hubs", hubs);
  json.set("out_degrees", Json::List(out_degrees.begin(), out_degrees.end()));
  return json.set("in_degrees", Json::List(in_degrees.begin(), in_degrees.end()));
}

GraphInfo GraphInfo::from_json(const Json& json) {
  const auto* kind = std::ranges::find(id_kind_names, json.at("ids").as_string());
  if (kind == id_kind_names.end()) throw InputError("its kind of id is unknown");
  GraphInfo info{.vertices = json.at("vertices").as_unsigned(),
                 .edges = json.at("edges").as_unsigned(),
                 .self_loops = json.at("self_loops").as_unsigned(),
                 .merged_edges = json.at("merged_edges").as_unsigned(),
                 .directed = json.at("directed").as_bool(),
                 .weighted = json.at("weighted").as_bool(),
                 .ids = static_cast<IdKind>(kind - id_kind_names.begin())};
  if (info.ids == IdKind::range) info.first_id = json.at("first_id").as_signed();
  if (const Json* name = json.find("duplicates")) {
    const auto* rule = std::ranges::find(duplicates_names, name->as_string());
    if (rule == duplicates_names.end()) throw InputError("its rule for repeated edges is unknown");
    info.duplicates = static_cast<Duplicates>(rule - duplicates_names.begin());
  }
  if (const Json* counts = json.find("weights_are_counts"))
    info.weights_are_counts = counts->as_bool();
  if (const Json* place = json.find("negative_weight_at")) {
    info.negative_weight_at = place->as_string();
  }
  if (const Json* name = json.find("order")) {
    const auto* order = std::ranges::find(order_names, name->as_string());
    if (order == order_names.end()) throw InputError("its order of vertices is unknown");
    info.order = static_cast<VertexOrder>(order - order_names.begin());
    info.vertex_bytes = json.at("vertex_bytes").as_unsigned();
    info.largest_degree = json.at("largest_degree").as_unsigned();
    info.hubs = json.at("hubs").as_unsigned();
  }
  for (const auto& [key, counts] :
       {std::pair("out_degrees", &info.out_degrees), {"in_degrees", &info.in_degrees}}) {
    const Json* const list = json.find(key);
    if (list == nullptr) continue;
    if (list->as_list().size() >= 64) throw InputError("it counts degrees that no vertex can have");
    std::ranges::transform(list->as_list(), std::back_inserter(*counts), &Json::as_unsigned);
  }
  return info;
}

}  // namespace oarlock::graph
