// Gives the batches of a table to the sink, as edges or as vertices.
#pragma once

#include "graph/read/declared/reading.hpp"
#include "graph/read/edge_batch.hpp"
#include "graph/read/id_column.hpp"

namespace oarlock::graph {

/// A batch's columns are the sources, and then any targets and weights.
struct RowFormat {
  const formats::SourceTable& table;
  IdColumn sources;
  IdColumn targets;
  bool has_targets = true;
  bool has_weights = false;
  bool has_text_ids = false;
  /// Sources and targets are numbered apart, and get the prefixes L and R.
  bool is_bipartite = false;
};

struct RowTotals : ReadTotals {
  /// Counted only below comments, which may say how many edges there are.
  std::uint64_t loops = 0;
  /// The first id of text in a column of numbers.
  std::optional<formats::Place> first_word;

  void merge(const RowTotals& other) {
    ReadTotals::merge(other);
    loops += other.loops;
    keep_first(first_word, other.first_word);
  }
};

/// One for each of the sink's workers.
class RowSender {
 public:
  RowSender(const RowFormat& format, EdgeSink& sink, unsigned worker)
      : format_(format), sink_(sink), worker_(worker) {}

  /// Throws InputError for an id that no graph can have.
  void send(const formats::Batch& batch);
  const RowTotals& totals() const { return totals_; }

 private:
  template <class Id, class IdAt>
  void send_as_they_are(const formats::Batch& batch, const IdAt& id_at);
  void send_row(const formats::Batch& batch, std::size_t row);
  double weight_at(const formats::Batch& batch, std::size_t row);

  const RowFormat& format_;
  EdgeSink& sink_;
  unsigned worker_;
  std::optional<EdgeBatch> edges_;
  std::optional<EdgeBatch> vertices_;
  RowTotals totals_;
};

}  // namespace oarlock::graph
