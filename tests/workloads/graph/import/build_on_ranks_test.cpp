// A build on ranks against the reference, however the edges are dealt and wherever it is written.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/files/file_pieces.hpp"
#include "graph/analysis.hpp"
#include "graph/import/ranks/import_on_ranks.hpp"
#include "graph/storage/array_reader.hpp"
#include "reference_build.hpp"
#include "support/files.hpp"
#include "support/thread_ranks.hpp"

namespace oarlock::graph::build_test {
namespace {

namespace fs = std::filesystem;

/// The edges and lone vertices that fall to `rank`. With `is_lopsided`, the last rank has all.
Source part_of(const Source& whole, const World& world, bool is_lopsided = false) {
  const auto is_own = [&](std::size_t at, std::size_t count) {
    return (is_lopsided ? world.size() - 1 : at * world.size() / count) == world.rank();
  };
  Source part{whole.header};
  for (std::size_t edge = 0; edge < whole.ends.size() / 2; ++edge) {
    if (!is_own(edge, whole.ends.size() / 2)) continue;
    part.ends.insert(part.ends.end(), {whole.ends[2 * edge], whole.ends[2 * edge + 1]});
    if (whole.header.weighted) part.weights.push_back(whole.weights[edge]);
  }
  for (std::size_t at = 0; at < whole.lone_vertices.size(); ++at) {
    if (is_own(at, whole.lone_vertices.size()))
      part.lone_vertices.push_back(whole.lone_vertices[at]);
  }
  return part;
}

/// Throws DamagedData for a block that fails its checksum.
void verify_every_block(const fs::path& folder) {
  const store::Dataset dataset(folder, dataset_kind, dataset_version);
  const Json manifest = Json::parse(read_text(folder / store::manifest_name));
  for (const auto& [name, entry] : manifest.at("arrays").as_object()) {
    for (ArrayReader reader(dataset.array(name)); !reader.take_some().empty();) {
    }
  }
}

void join_pieces_in(const fs::path& folder) {
  for (const fs::path& piece : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    const std::size_t mark = piece.native().find(piece_mark);
    if (mark == std::string::npos) continue;
    const File whole = File::open(piece.native().substr(0, mark), O_WRONLY | O_CREAT | O_APPEND);
    EXPECT_EQ(piece, name_of_piece(whole.name(), whole.size()));
    whole.write(bytes_of(read_text(piece)));
    fs::remove(piece);
  }
}

class BuildOnRanksTest : public testing::Test {
 protected:
  ImportedOnRanks build(World& world, const Source& part, const fs::path& into,
                        DatasetLocation destination = DatasetLocation::shared) const {
    Team team({.threads = plan.shards});
    Console silence;
    return build_on_ranks({world, destination}, into, options, plan, team, silence,
                          [&](EdgeSink& sink) {
                            feed(part, batch_edges, team, sink);
                            if (has_negative) sink.found_negative_weight("edges.txt:7");
                          });
  }

  test::TemporaryFolder folder;
  fs::path dataset = folder / "graph.oar";
  BuildOptions options{.memory_bytes = 64 * mebibyte};
  MemoryPlan plan = MemoryPlan::within(8 * mebibyte, 2);
  std::size_t batch_edges = 500;
  bool has_negative = true;
};

RC_GTEST_FIXTURE_PROP(BuildOnRanksTest, MatchesTheReferenceOnAnyRanksUnderAnyPlan, ()) {
  const auto coin = [] { return any_in(0, 1) == 1; };
  const auto style = static_cast<IdStyle>(any_in(0, static_cast<int>(IdStyle::count) - 1));
  const SourceHeader header{.directed = coin(), .weighted = coin()};
  const std::int64_t vertices = any_in(1, coin() ? 6 : 1500);
  const std::size_t edges = any_in(0, 3000);
  const Source source = random_source(style, header, vertices, edges, any_in(0, 1 << 30));
  options.duplicates = static_cast<Duplicates>(any_in(0, 2));
  options.wide_vertices = coin();
  options.order = static_cast<VertexOrder>(any_in(0, 2));
  plan = {.shards = any_in(1U, 2U),
          .spill_bytes = any_in(0U, 50'000U),
          .block_bytes = 512,
          .piece_items = any_in(100U, 400U),
          .least_window_bytes = any_in(1U, 500U)};
  plan.work_bytes = 4 * plan.shards * plan.piece_items * MemoryPlan::piece_bytes_per_item;
  batch_edges = any_in(1U, 16U);
  const bool is_lopsided = any_in(0, 4) == 0;
  test::on_thread_ranks(any_in(2U, 4U), [&](World& world) {
    build(world, part_of(source, world, is_lopsided), dataset);
  });
  verify_every_block(dataset);
  RC_ASSERT(difference(test::StoredGraph(dataset), source, options) == "");
}

TEST_F(BuildOnRanksTest, WritesFilesOfManyRunsInPlaceAndInPieces) {
  const Source source = random_source(IdStyle::text, {.weighted = true}, 20'000, 120'000, 3);
  for (const DatasetLocation destination : {DatasetLocation::shared, DatasetLocation::pieces}) {
    const fs::path into = folder / std::to_string(static_cast<int>(destination));
    fs::create_directory(into);
    test::on_thread_ranks(
        3, [&](World& world) { build(world, part_of(source, world), into, destination); });
    join_pieces_in(into);
    verify_every_block(into);
    EXPECT_EQ(difference(test::StoredGraph(into), source, options), "");
  }
}

TEST_F(BuildOnRanksTest, NumbersTheVerticesAsALoneBuildDoes) {
  Source source{{.directed = false}};
  std::mt19937_64 random(1);
  std::vector<int> ids(40'000);
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::shuffle(ids, random);
  for (std::size_t at = 0; at + 200 < ids.size(); ++at) {
    for (const std::size_t other : {at + 1, at + 200})
      source.ends.insert(source.ends.end(), {std::to_string(ids[at]), std::to_string(ids[other])});
  }
  Team team({.threads = 1});
  Console silence;
  build_graph(folder / "lone.oar", options, team, silence,
              [&](EdgeSink& sink) { feed(source, batch_edges, team, sink); });
  test::on_thread_ranks(3, [&](World& world) { build(world, part_of(source, world), dataset); });
  EXPECT_EQ(test::StoredGraph(dataset).info().order, VertexOrder::neighbourhood);
  EXPECT_EQ(test::StoredGraph(dataset).numbers(), test::StoredGraph(folder / "lone.oar").numbers());
}

TEST_F(BuildOnRanksTest, HostsThatKeepOnlyTheirOwnArcsGiveTheAnswersOfALoneRank) {
  Source source = random_source(IdStyle::sparse, {.weighted = true}, 30'000, 600'000, 5);
  std::ranges::transform(source.weights, source.weights.begin(),
                         [](double at) { return at + 2.1; });
  has_negative = false;
  options.order = VertexOrder::degree;
  const auto answers = [&](World& world, const fs::path& path, const HostCopy* copy) {
    std::string all;
    for (const char* name : {"bfs", "cc", "sssp"}) {
      Console silence;
      const Analysis analysis{
          .algorithm = &*std::ranges::find(algorithms(), name, &Algorithm::name),
          .output = folder / "answer",
          .hosts_have_copies = true};
      run_analysis(GraphDataset(path), analysis, {1, 3 * mebibyte}, world, silence,
                   {.host_copy = copy});
      if (world.rank() == 0) all += read_text(folder / "answer");
    }
    return all;
  };
  World alone = World::alone();
  build(alone, source, dataset);
  const auto on_hosts = [&](World& world) {
    const fs::path copy = folder / fmt::format("host{}", world.first_rank_on_host());
    const auto built = build(world, part_of(source, world), copy, DatasetLocation::host_copies);
    return answers(world, copy, built.host_copy.get());
  };
  EXPECT_TRUE(test::on_thread_ranks(5, on_hosts, 4) == answers(alone, dataset, nullptr));
  EXPECT_THROW(verify_every_block(folder / "host1"), store::DamagedData);
}

}  // namespace
}  // namespace oarlock::graph::build_test
