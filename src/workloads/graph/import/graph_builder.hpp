// The EdgeSink that builds a dataset: it spools the edges, numbers the vertices, and sorts.
#pragma once

#include <bit>
#include <limits>
#include <memory>
#include <mutex>
#include <vector>

#include "graph/import/ids/dictionary.hpp"
#include "graph/import/import.hpp"
#include "store/array_writer.hpp"

namespace oarlock::graph {

class GraphBuilder final : public EdgeSink {
 public:
  /// The space's plan stands in for the budget in `options`, which only decides whether to
  /// renumber. `dataset` is where the `arrays` will be, for the check of its disk.
  GraphBuilder(const ImportResources& space, store::ArraySink& arrays,
               std::filesystem::path dataset, const BuildOptions& options);

  void begin(const SourceHeader& header) override;
  void add_edges(unsigned worker, Ids ends, std::span<const double> weights) override;
  void add_vertices(unsigned worker, Ids ids) override;
  void found_negative_weight(const std::string& place) override { negative_weight_at_ = place; }

  /// Collective. Writes the arrays. Only rank 0 need have been given the header.
  GraphInfo finish();

 private:
  struct Tally {
    std::uint64_t edges = 0;
    std::uint64_t integers = 0;
    std::uint64_t texts = 0;
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    std::int64_t greatest = std::numeric_limits<std::int64_t>::min();
    /// The `or` of the weights as integers. The highest bit is set if one is no such number.
    std::uint32_t weight_bits = 1;

    std::optional<unsigned> whole_weight_bits() const {
      return weight_bits >> 31U == 0 ? std::optional<unsigned>(std::bit_width(weight_bits))
                                     : std::nullopt;
    }
    std::uint64_t spread() const {
      return static_cast<std::uint64_t>(greatest) - static_cast<std::uint64_t>(least);
    }
  };

  struct alignas(64) Shard {
    /// Workers share a shard when the budget does not give each its own.
    std::mutex mutex;
    Tally tally;
  };

  void add(unsigned worker, Ids ids, std::span<const double> weights, bool has_edges);
  void add_integers(unsigned shard, std::span<const std::int64_t> ids,
                    std::span<const double> weights, bool has_edges);
  Tally end_input();
  bool stores_weights() const { return header_.weighted || options_.duplicates == Duplicates::sum; }
  GraphShape shape_with(std::uint64_t vertices) const;
  void check_vertices(std::uint64_t vertices) const;

  /// These write the arrays of ids, and describe them in `info`.
  Numbering& number_vertices(const Tally& tally, GraphInfo& info);
  Numbering& number_range(IdRange range, GraphInfo& info);
  Numbering& number_dense_integers(const Tally& tally, GraphInfo& info);
  Numbering& number_sparse_integers(const Tally& tally, GraphInfo& info);
  Numbering& number_texts(GraphInfo& info);

  BuildOptions options_;
  store::ArraySink& dataset_;
  std::filesystem::path folder_;
  const ImportResources& space_;
  SourceHeader header_;
  std::optional<std::string> negative_weight_at_;
  std::vector<Shard> shards_;
  EdgeSpool integers_;
  Dictionary dictionary_;
  /// Set unless the dictionary numbers the vertices.
  std::unique_ptr<Numbering> integer_numbering_;
};

/// build_graph() under any plan.
GraphInfo build_graph(const std::filesystem::path& dataset, const BuildOptions& options,
                      const MemoryPlan& plan, Team& team, Console& console,
                      FunctionRef<void(EdgeSink&)> produce);

}  // namespace oarlock::graph
