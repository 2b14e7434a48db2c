// Reads a table as a list of edges, and the list of vertices that may go with it.
#pragma once

#include "graph/read/edge_columns.hpp"
#include "graph/read/row_sender.hpp"

namespace oarlock::graph {

class EdgeList {
 public:
  /// Starts the sink and gives it the edges. The arguments must outlive the list.
  EdgeList(formats::SourceTable& edges, const ReadOptions& options, bool is_konect,
           formats::ReadJob& context, EdgeSink& sink);

  const EdgeColumns& columns() const { return columns_; }
  void add_vertices(formats::SourceTable& vertices);
  /// Their check also refuses an input with neither an edge nor a vertex.
  ReadFindings findings() const;

 private:
  RowTotals read(formats::SourceTable& table, std::span<const std::size_t> id_columns,
                 bool is_weighted);

  formats::SourceTable& edges_;
  const ReadOptions& options_;
  formats::ReadJob& context_;
  EdgeSink& sink_;
  EdgeColumns columns_;
  bool has_text_ids_;
  bool is_bipartite_ = false;
  ReadFindings findings_;
};

}  // namespace oarlock::graph
