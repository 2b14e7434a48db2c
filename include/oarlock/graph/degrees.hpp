// How many edges each vertex has.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "oarlock/graph/vertex_array.hpp"

namespace oarlock {

/// The number of each vertex's edges in one direction, in little more than a byte a vertex. A loop
/// counts once. It must not outlive its graph.
class Degrees {
 public:
  /// Collective.
  Degrees(Graph& graph, Direction direction);

  /// Cheap to copy into a callback, where it lets the compiler vectorise a graph without hubs.
  class View {
   public:
    /// For a vertex that a callback is given.
    template <class T = std::uint64_t>
    T of(Vertex vertex) const {
      const auto number = static_cast<std::uint64_t>(vertex);
      const int code = codes_[number];
      if (hubs_ == nullptr || code < first_hub_code) return static_cast<T>(code);
      return static_cast<T>(hubs_[hub_starts_[number / 64] + code - first_hub_code]);
    }

   private:
    friend class Degrees;
    /// From here on, a code is the place of a hub among those of its 64 vertices.
    static constexpr int first_hub_code = 192;

    const std::uint8_t* codes_ = nullptr;
    const std::uint64_t* hub_starts_ = nullptr;
    const std::uint64_t* hubs_ = nullptr;
  };

  View view() const { return view_; }
  /// For a vertex that a callback is given.
  std::uint64_t operator[](Vertex vertex) const { return view_.of(vertex); }

  /// Not for users.
  static std::uint64_t bytes_for(std::uint64_t vertices, std::uint64_t hubs);

 private:
  std::shared_ptr<void> memory_;
  View view_;
};

/// Collective: the sum of the weights of each vertex's edges in `direction`, or their number.
template <class T>
VertexArray<T> weighted_degrees(Graph& graph, Direction direction, Weights weights) {
  VertexArray<T> result(graph);
  detail::visit_degrees(graph.engine(), direction, weights,
                        [&](unsigned, std::uint64_t first, std::span<const double> some) {
                          std::ranges::transform(some, result.data() + first, [](double degree) {
                            return static_cast<T>(degree);
                          });
                        });
  return result;
}

}  // namespace oarlock
