// Plans for real machines' topologies.
#include "machine/hardware/binding.hpp"

#include <gmock/gmock.h>

#include <set>

#include "support/files.hpp"

namespace oarlock::machine {
namespace {

class Binding : public testing::Test {
 protected:
  void SetUp() override {
    if (!test::shared_data("machines")) GTEST_SKIP() << "../shared/data/machines is absent";
  }

  void load(const char* name) {
    topology = load_topology(*test::shared_data("machines") / name);
    node_of.clear();
    allowed.clear();
    for (const Core& core : topology.cores) {
      for (const unsigned cpu : core.cpus) {
        node_of[cpu] = core.numa_node;
        allowed.push_back(cpu);
      }
    }
  }

  std::set<unsigned> nodes_of(const std::vector<unsigned>& cpus) {
    std::set<unsigned> nodes;
    for (const unsigned cpu : cpus) {
      nodes.insert(node_of.at(cpu));
    }
    return nodes;
  }

  Topology topology;
  std::map<unsigned, unsigned> node_of;
  std::vector<unsigned> allowed;
};

TEST_F(Binding, RanksThatFillAHostNeverShareACpuAndGetEnough) {
  for (const char* name : {"16amd64-8n2c-cpusets.xml", "192em64t-24n8c2t.xml",
                           "AMD-17h-Zen-2xEpyc-7451.xml", "nvidiaDGX2.xml"}) {
    load(name);
    for (std::size_t ranks = 1; ranks <= allowed.size(); ranks += 1 + ranks / 8) {
      for (const std::size_t units : {topology.cores.size(), allowed.size()}) {
        const auto threads = static_cast<unsigned>(std::max<std::size_t>(units / ranks, 1));
        std::set<unsigned> used;
        for (const auto& cpus : plan_binding(topology, allowed, {ranks, {threads}})) {
          ASSERT_GE(cpus.size(), threads) << name << ", " << ranks;
          for (const unsigned cpu : cpus) {
            ASSERT_TRUE(node_of.contains(cpu) && used.insert(cpu).second) << name << ", " << ranks;
          }
        }
      }
    }
  }
}

TEST_F(Binding, ARankTakesWholeCoresOfOneNode) {
  load("AMD-17h-Zen-2xEpyc-7451.xml");
  const auto plan = plan_binding(topology, allowed, {8, {6}});
  EXPECT_EQ(format_cpu_list(plan[0]), "0-5,48-53");
  EXPECT_EQ(format_cpu_list(plan[7]), "42-47,90-95");
}

TEST_F(Binding, RanksSitNearTheirGpus) {
  load("nvidiaDGX2.xml");
  // The last GPU first, so that the order of the ranks would put each on the wrong side.
  std::vector<RankNeeds> demands{{1, topology.gpus.back().numa_nodes},
                                 {1, topology.gpus[0].numa_nodes}};
  ASSERT_NE(demands[0].near_nodes, demands[1].near_nodes);
  for (const std::size_t threads : {std::size_t{1}, topology.cores.size() / 2}) {
    demands[0].threads = demands[1].threads = static_cast<unsigned>(threads);
    const auto plan = plan_binding(topology, allowed, demands);
    for (const std::size_t rank : {0, 1}) {
      EXPECT_THAT(nodes_of(plan[rank]), testing::ElementsAreArray(demands[rank].near_nodes));
    }
  }
}

TEST_F(Binding, AJobThatUsesPartOfAHostOrMoreThanAllStaysUnbound) {
  load("192em64t-24n8c2t.xml");
  EXPECT_THAT(plan_binding(topology, allowed, {4, {2}}), testing::Each(testing::IsEmpty()));
  EXPECT_THAT(plan_binding(topology, allowed, {4, {100}}), testing::Each(testing::IsEmpty()));
}

}  // namespace
}  // namespace oarlock::machine
