// Which edges a value travels along, what they do to it, and how values combine where they meet.
#pragma once

#include <cstdint>
#include <limits>
#include <utility>

namespace oarlock {

/// A vertex of one Graph. Its number says nothing about its id, which Graph::id_of() gives.
enum class Vertex : std::uint64_t {};

/// `out` leads from an edge's source to its target. They are the same in an undirected graph.
enum class Direction { out, in };

/// What an algorithm takes weights for. The repeats of an edge have the least of their lengths, and
/// the sum of their strengths, unless the import was told otherwise.
enum class Weights { ignored, lengths, strengths };

/// How often a loop counts in a vertex's degree.
enum class Loops { ignored, once, twice };

class VertexSet;

/// The edges leave a value as it is.
struct Unweighted {};

/// Made by along().
template <class Cross = Unweighted>
struct Edges {
  Direction direction = Direction::out;
  Weights weights = Weights::ignored;
  Cross cross;
  const VertexSet* avoided = nullptr;

  /// The same edges, without those that lead into `set`.
  Edges avoiding(const VertexSet& set) const { return {direction, weights, cross, &set}; }
};

inline Edges<> along(Direction direction) {
  return {direction, Weights::ignored, {}, nullptr};
}

/// A value arrives as `cross(value, weight)`, where the weight is a double. Every edge of an
/// unweighted graph has the weight 1.
template <class Cross>
Edges<Cross> along(Direction direction, Weights weights, Cross cross) {
  return {direction, weights, std::move(cross), nullptr};
}

/// A combiner is associative and commutative, and its identity leaves a value unchanged. Write your
/// own in the same form. Floating-point sums may differ in their last digits between runs.
struct Sum {
  template <class T>
  static T identity() {
    return T{};
  }
  template <class T>
  T operator()(T one, T other) const {
    return one + other;
  }
};

struct Min {
  template <class T>
  static T identity() {
    using Limits = std::numeric_limits<T>;
    static_assert(Limits::is_specialized, "Min takes numbers");
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
  }
  template <class T>
  T operator()(T one, T other) const {
    return other < one ? other : one;
  }
};

struct Max {
  template <class T>
  static T identity() {
    using Limits = std::numeric_limits<T>;
    static_assert(Limits::is_specialized, "Max takes numbers");
    return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  }
  template <class T>
  T operator()(T one, T other) const {
    return other > one ? other : one;
  }
};

}  // namespace oarlock
