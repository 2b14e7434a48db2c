// A team's size and NUMA nodes, on other machines' layouts and on this one.
#include "parallel/placement.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "parallel/meeting.hpp"
#include "parallel/thread_pool.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace oarlock::parallel {
namespace {

using testing::ElementsAre;

/// Four nodes of four cores, numbered out of order. Core c has the CPUs c and c + 16.
machine::Topology four_nodes() {
  machine::Topology topology;
  for (unsigned core = 0; core < 16; ++core) {
    topology.cores.push_back({{core, core + 16}, std::array{8U, 0U, 5U, 2U}[core / 4]});
  }
  return topology;
}

Cpus cpus_below(unsigned count) {
  Cpus cpus(count);
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

TEST(ThreadPlacement, ALargeTeamIsSpreadFromTheCallersNodeOn) {
  const ThreadPlacement placement = place_workers(four_nodes(), cpus_below(32), 8, {}, 25);
  EXPECT_THAT(placement.node_of, ElementsAre(2, 2, 3, 3, 0, 0, 1, 1));
  EXPECT_THAT(placement.cpus_of(0), ElementsAre(8, 9, 10, 11, 24, 25, 26, 27));
}

TEST(ThreadPlacement, ASmallTeamStaysOnTheCallersNode) {
  EXPECT_THAT(place_workers(four_nodes(), cpus_below(32), 2, {}, 5).node_of, ElementsAre(1, 1));
}

TEST(ThreadPlacement, RanksThatShareAHostTakeDifferentNodes) {
  const auto nodes_of = [](unsigned rank) {
    return place_workers(four_nodes(), cpus_below(32), 4, {rank, 2}, 0).node_of;
  };
  EXPECT_THAT(nodes_of(0), ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(nodes_of(1), ElementsAre(2, 2, 3, 3));
}

TEST(ThreadPlacement, FollowsTheAffinityMask) {
  const ThreadPlacement uneven = place_workers(four_nodes(), {0, 1, 2, 12}, 4, {}, 0);
  EXPECT_THAT(uneven.node_of, ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(uneven.cpus_of(3), ElementsAre(12));
  EXPECT_TRUE(place_workers(four_nodes(), {4, 5, 20}, 3, {}, 4).node_of.empty());
}

TEST(ThreadPlacement, FillsEachNodeOfARealServerExactly) {
  const auto path = test::shared_data("machines/192em64t-24n8c2t.xml");
  if (!path) GTEST_SKIP() << "the public samples in ../shared/data are absent";
  const ThreadPlacement placement =
      place_workers(machine::load_topology(path), cpus_below(384), 384, {}, 100);
  ASSERT_EQ(placement.nodes.size(), 24);
  for (unsigned node = 0; node < 24; ++node) {
    EXPECT_EQ(std::ranges::count(placement.node_of, node), 16);
    EXPECT_EQ(placement.nodes[node].size(), 16);
  }
}

TEST(ThreadPlacement, AWorkerIsConfinedOnlyWhileItsTeamLives) {
  const Cpus allowed = machine::allowed_cpus();
  const auto masks_with = [](const ThreadPlacement& placement) {
    Threads threads(2, placement);
    test::Meeting meeting(2);
    std::array<Cpus, 2> masks;
    threads.fork(2, [&](unsigned) {
      EXPECT_TRUE(meeting.attend());
      masks.at(threads.current()) = machine::allowed_cpus();
    });
    return masks;
  };
  EXPECT_THAT(masks_with({.nodes = {{allowed.front()}, {allowed.back()}}, .node_of = {0, 1}}),
              ElementsAre(allowed, Cpus{allowed.back()}));
  EXPECT_THAT(masks_with({}), ElementsAre(allowed, allowed));
}

unsigned size_with(machine::Environment environment) {
  const test::TemporaryFolder root;
  const machine::System system{.root = root / "",
                               .environment = std::move(environment),
                               .affinity_cpus = 12,
                               .physical_bytes = 1ULL << 34U};
  return ThreadPool({}, system).size;
}

TEST(TeamSize, IsTheRanksShare) {
  EXPECT_EQ(size_with({}), 12);
  EXPECT_EQ(size_with({{"OARLOCK_THREADS", "5"}}), 5);
  EXPECT_EQ(size_with({{"OMPI_COMM_WORLD_LOCAL_RANK", "1"}, {"OMPI_COMM_WORLD_LOCAL_SIZE", "4"}}),
            3);
  EXPECT_EQ(size_with({{"MPI_LOCALRANKID", "0"}, {"MPI_LOCALNRANKS", "24"}}), 1);
  EXPECT_EQ(size_with({{"SLURM_LOCALID", "0"}, {"SLURM_STEP_TASKS_PER_NODE", "2,3(x8)"}}), 4);
}

TEST(TeamSize, NonsenseIsRefused) {
  for (const char* text : {"0", "-1", "2x", "many", "5000", "99999999999"}) {
    EXPECT_THAT(test::error_of<InputError>([&] { size_with({{"OARLOCK_THREADS", text}}); }),
                testing::HasSubstr("OARLOCK_THREADS"));
  }
  EXPECT_THROW(Team({.threads = ~0U}), InputError);
}

}  // namespace
}  // namespace oarlock::parallel
