// The public classes, over the engine's own.
#include "oarlock/graph.hpp"

#include "graph/engine/bucket_queue.hpp"
#include "graph/engine/visited_set.hpp"

namespace oarlock {

Graph::Graph(graph::Engine& engine) : engine_(engine), vertices_(engine.vertices()) {}

Graph::Graph(std::shared_ptr<graph::Engine> engine)
    : own_engine_(std::move(engine)), engine_(*own_engine_), vertices_(engine_.vertices()) {}

std::uint64_t Graph::edges() const {
  return engine().job().graph.info().edges;
}

bool Graph::is_directed() const {
  return engine().job().graph.info().directed;
}

bool Graph::is_weighted() const {
  return engine().job().graph.info().weighted;
}

bool Graph::has_negative_weights() const {
  return !engine().job().graph.info().negative_weight_at.empty();
}

Vertex Graph::find(std::string_view id) const {
  if (const auto place = engine().ids().find(id)) return Vertex(engine().ids().number_at(*place));
  throw_input_error("the graph has no vertex {}; spell the id as the input does", printable(id));
}

Vertex Graph::first() const {
  if (vertices() == 0) throw InputError("the graph has no vertex to start from");
  return Vertex(engine().ids().number_at(0));
}

std::string Graph::id_of(Vertex vertex) const {
  const auto number = static_cast<std::uint64_t>(vertex);
  if (number >= vertices()) throw InputError("that is no vertex of this graph");
  return engine().ids().id_of(engine().ids().place_of(number));
}

void Graph::start_progress(const std::string& label, std::uint64_t steps) {
  engine().start_progress(label, steps);
}

VertexArray<std::uint64_t> id_order(Graph& graph) {
  VertexArray<std::uint64_t> places(graph);
  const Range own = graph.engine().own();
  graph.engine().ids().places_from(own.first, {places.data() + own.first, own.size()});
  return places;
}

Frontier::Frontier(Graph& graph, Vertex vertex)
    : engine_(&graph.engine()), subset_(engine_->new_subset()), size_(1) {
  const auto number = static_cast<std::uint64_t>(vertex);
  if (number >= graph.vertices()) throw InputError("that is no vertex of this graph");
  if (engine_->own().contains(number)) subset_->append(0, number);
  subset_->seal();
}

VertexSet::VertexSet(Graph& graph)
    : state_(std::make_unique<graph::VisitedSet>(graph.engine())), bits_(state_->bits()) {}
VertexSet::~VertexSet() = default;
VertexSet::VertexSet(VertexSet&&) noexcept = default;
VertexSet& VertexSet::operator=(VertexSet&&) noexcept = default;

void VertexSet::insert(const Frontier& vertices) {
  state_->insert(vertices);
}

Frontier edge_map(const Frontier& frontier, VertexSet& visited, Direction direction) {
  return visited.state().expand(frontier, direction);
}

Buckets::Buckets(VertexArray<double>& keys)
    : keys_(keys), state_(std::make_unique<graph::BucketQueue>(keys.engine(), keys.data())) {}

Buckets::~Buckets() {
  // A push into buckets leaves in the mirrors what it has sent.
  keys_.mirrors() = {};
}

void Buckets::insert(const Frontier& vertices) {
  state_->insert(vertices);
}

Frontier Buckets::take() {
  return state_->take();
}

}  // namespace oarlock

namespace oarlock::detail {

Team& team_of(graph::Engine& engine) {
  return engine.job().team;
}

World& world_of(graph::Engine& engine) {
  return engine.job().world;
}

std::uint64_t vertices_of(graph::Engine& engine) {
  return engine.vertices();
}

Range own_of(graph::Engine& engine) {
  return engine.own();
}

unsigned owner_of(graph::Engine& engine, std::uint64_t vertex) {
  return engine.part().owner(vertex);
}

std::shared_ptr<void> allocate(graph::Engine& engine, std::uint64_t bytes) {
  return engine.allocate(bytes);
}

std::uint64_t share_values(graph::Engine& engine, void* values, std::size_t value_bytes) {
  const std::span bytes(static_cast<std::byte*>(values), engine.vertices() * value_bytes);
  engine.job().world.all_gather(bytes, engine.part(), value_bytes);
  return engine.vertices();
}

SubsetHandle new_subset(graph::Engine& engine) {
  return engine.new_subset();
}

Frontier to_frontier(graph::Engine& engine, SubsetHandle subset) {
  subset->seal();
  const std::uint64_t size = engine.job().world.all_reduce(subset->size());
  return {engine, std::move(subset), size};
}

Members members_of(const Frontier& frontier) {
  const Range own = frontier.engine().own();
  return frontier.subset() != nullptr ? frontier.subset()->members(own) : Members{own};
}

ArcTypes arc_types(graph::Engine& engine, Weights weights) {
  return engine.arc_types(weights);
}

Frontier take_to_fuse(graph::BucketQueue& buckets, Route route) {
  return buckets.take_to_fuse(route);
}

PushTargets targets_of(graph::BucketQueue& buckets, Route route, VertexSubset& foreign) {
  return buckets.targets(route, foreign);
}

}  // namespace oarlock::detail
