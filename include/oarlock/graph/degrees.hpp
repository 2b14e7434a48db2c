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

  /// For a vertex that a callback is given.
  std::uint64_t operator[](Vertex vertex) const { return codes_.degree_of(vertex); }

  /// Returns `work(degree_of)`, where `degree_of(Vertex)` is the same as `[]`. It is cheap to copy
  /// into a callback, and for a graph without hubs so simple that the compiler can vectorise that.
  template <class Work>
  auto with_look_up(const Work& work) const {
    if (codes_.hubs != nullptr)
      return work([codes = codes_](Vertex vertex) {
        return static_cast<std::int64_t>(codes.degree_of(vertex));
      });
    return work([bytes = codes_.bytes](Vertex vertex) -> int {
      return bytes[static_cast<std::uint64_t>(vertex)];
    });
  }

  /// Not for users.
  static std::uint64_t bytes_for(std::uint64_t vertices, std::uint64_t hubs);

 private:
  struct Codes {
    /// From here on, a code is the place of a hub among those of its 64 vertices.
    static constexpr unsigned first_hub = 192;

    const std::uint8_t* bytes = nullptr;
    const std::uint64_t* hub_starts = nullptr;
    const std::uint64_t* hubs = nullptr;

    std::uint64_t degree_of(Vertex vertex) const {
      const auto number = static_cast<std::uint64_t>(vertex);
      const unsigned code = bytes[number];
      return code < first_hub ? code : hubs[hub_starts[number / 64] + code - first_hub];
    }
  };

  std::shared_ptr<void> memory_;
  Codes codes_;
};

/// Collective: the sum of the weights of each vertex's edges in `direction`, or their number.
template <class T>
VertexArray<T> weighted_degrees(Graph& graph, Direction direction, Weights weights,
                                Loops loops = Loops::once) {
  VertexArray<T> result(graph);
  detail::visit_degrees(graph.engine(), direction, weights, loops,
                        [&](unsigned, std::uint64_t first, std::span<const double> some) {
                          std::ranges::transform(some, result.data() + first, [](double degree) {
                            return static_cast<T>(degree);
                          });
                        });
  return result;
}

/// Collective: calls `body` with that sum for each of `vertices`, and reads only their edges.
void degree_map(const Frontier& vertices, Direction direction, Weights weights,
                const std::function<void(Vertex, double)>& body);

/// Collective: those of `vertices` that have fewer edges than `limit` gives for them. Of a list
/// that is far longer than that, it reads nothing. It opens the edges with `weights`, for the next
/// step.
[[nodiscard]] Frontier degree_filter(const Frontier& vertices, Direction direction, Weights weights,
                                     const std::function<double(Vertex)>& limit);

}  // namespace oarlock
