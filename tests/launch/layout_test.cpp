// Tasks become hosts and ranks, each with its share.
#include "launch/gang/layout.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "launch/backends/slurm.hpp"
#include "launch/backends/slurm_allocation.hpp"
#include "launch/task/ranks/thread_counts.hpp"
#include "support/errors.hpp"

namespace oarlock::launch {
namespace {

using testing::HasSubstr;

Hello task_on(unsigned host, const std::vector<machine::GpuIdentity>& gpus = {}) {
  const std::string name = "node" + std::to_string(host);
  return {.host_name = name,
          .network = name,
          .interface = {fmt::format("10.0.0.{}", host), "10.0.0.0/8"},
          .gpus = gpus,
          .gpus_are_granted = true};
}

Job mpi_job(unsigned ranks) {
  return {.on = "yarn", .resources = {.ranks = ranks}, .mpi = Mpi()};
}

std::string refusal(const Job& job, const std::vector<Hello>& hellos) {
  return test::error_of<InputError>([&] { lay_out(job, hellos); });
}

RC_GTEST_PROP(RankLayout, AHostsRanksAreConsecutiveHoweverTasksInterleave, ()) {
  Job job = mpi_job(*rc::gen::inRange(1U, 800U));
  job.resources.ranks_per_host = *rc::gen::inRange(1U, 5U);
  std::vector<Hello> hellos;
  while (hellos.size() < job.tasks()) {
    hellos.push_back(task_on(*rc::gen::inRange(0U, 200U)));
  }
  const RankLayout layout = lay_out(job, hellos);
  std::set<std::string> names;
  unsigned next = 0;
  for (const Host& host : layout.hosts) {
    RC_ASSERT(names.insert(hellos[host.tasks[0]].host_name).second);
    RC_ASSERT(host.ranks.front() == next);
    for (const unsigned task : host.tasks) {
      RC_ASSERT(hellos[task].host_name == hellos[host.tasks[0]].host_name);
      for (const RankPlan& rank : layout.plans[task].ranks) {
        RC_ASSERT(rank.rank == next++);
      }
    }
    RC_ASSERT(host.ranks.back() + 1 == next);
  }
  RC_ASSERT(next == job.resources.ranks);
}

RC_GTEST_PROP(RankLayout, ATaskFindsItsPlaceAmongTheRanksThatShareItsCpus, ()) {
  Job job = mpi_job(*rc::gen::inRange(1U, 60U));
  job.resources.ranks_per_host = *rc::gen::inRange(1U, 4U);
  std::vector<Hello> hellos(job.tasks(), task_on(1));
  for (Hello& hello : hellos) {
    hello.allowed_cpus = {*rc::gen::inRange(0U, 2U)};
    hello.cpus = *rc::gen::element(1U, 8U);
  }
  const RankLayout layout = lay_out(job, hellos);
  for (unsigned task = 0; task < job.tasks(); ++task) {
    const TaskPlan& plan = layout.plans[task];
    std::vector<unsigned> expected;
    for (unsigned other = 0; other < job.tasks(); ++other) {
      if (other == task) RC_ASSERT(plan.earlier_neighbours == expected.size());
      if (hellos[other].allowed_cpus != hellos[task].allowed_cpus) continue;
      for (const RankPlan& rank : layout.plans[other].ranks)
        expected.push_back(rank.threads);
    }
    std::vector<unsigned> threads;
    for (const Neighbours& alike : plan.neighbours)
      threads.insert(threads.end(), alike.ranks, alike.threads);
    RC_ASSERT(threads == expected);
  }
}

TEST(RankLayout, IsolatedContainersCannotShareADaemonButCanRunCopies) {
  std::vector hellos{task_on(1), task_on(1)};
  hellos[1].container = "another";
  Job job = mpi_job(2);
  EXPECT_THAT(refusal(job, hellos), HasSubstr("two tasks on node1 run in containers"));
  hellos[1].network = "another, behind the same address";
  EXPECT_THAT(refusal(job, hellos), HasSubstr("no IPv4 address of its own"));
  job.mpi.reset();
  EXPECT_EQ(lay_out(job, hellos).hosts.size(), 2);
}

TEST(RankLayout, TwoRanksNeverGetOneGpu) {
  Job job = mpi_job(2);
  job.resources.gpus = 1;
  EXPECT_THAT(refusal(job, {task_on(1, {{"0"}}), task_on(1, {{"0"}})}),
              HasSubstr("ranks 0 and 1 were both given GPU 0 of node1"));
  EXPECT_NO_THROW(lay_out(job, {task_on(1, {{"0"}}), task_on(2, {{"0"}})}));
  EXPECT_NO_THROW(lay_out(job, {task_on(1, {{"0", "GPU-a"}}), task_on(1, {{"0", "GPU-b"}})}));
}

RC_GTEST_PROP(ThreadCounts, WorkersTimesThreadsStayWithinTheShare, ()) {
  const auto share = *rc::gen::inRange(1U, 130U);
  const auto* given =
      *rc::gen::element<const char*>("OTHER", "MC_CORES", "OMP_NUM_THREADS", "MKL_NUM_THREADS");
  const std::string value = std::to_string(*rc::gen::inRange(1U, share + 1));
  machine::Environment environment{{given, value}};
  set_thread_counts(environment, share, *rc::gen::element<const char*>("Rscript", "solver"));
  RC_ASSERT(environment[given] == value);
  for (const char* workers : {"MC_CORES", "LOKY_MAX_CPU_COUNT"}) {
    for (const char* threads : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"}) {
      const auto product = std::stoul(environment[workers]) * std::stoul(environment[threads]);
      RC_ASSERT(product <= share);
      RC_ASSERT(2 * product > share || std::string_view(given) == "MKL_NUM_THREADS");
    }
  }
}

TEST(Slurm, ThreadsFitUnevenNodes) {
  EXPECT_EQ(threads_that_fit("8(x2),4", 5), 4);
  EXPECT_EQ(threads_that_fit("1(x2),4", 2), 2);
  EXPECT_EQ(threads_that_fit("2", 3), 1);
}

TEST(RankLayout, OpenMpisRanksGetOnlyTheirOwnHostsSubnet) {
  std::vector<Hello> hellos{task_on(1), task_on(2)};
  hellos[1].interface = {"172.17.0.2", "172.17.0.0/16"};
  const RankLayout layout = lay_out(mpi_job(2), hellos);
  for (const unsigned task : {0U, 1U}) {
    const TaskPlan& plan = layout.plans[task];
    EXPECT_EQ(plan.rank_settings.at("OMPI_MCA_btl_tcp_if_include"), hellos[task].interface.subnet);
    EXPECT_FALSE(plan.mpi_settings.contains("OMPI_MCA_btl_tcp_if_include"));
  }
}

TEST(Slurm, ItsTimesAreReadInEachForm) {
  EXPECT_EQ(seconds_in_slurm_time("0:59"), 59);
  EXPECT_EQ(seconds_in_slurm_time("2:03:04"), 7384);
  EXPECT_EQ(seconds_in_slurm_time("1-02:03:04"), 86400 + 7384);
  EXPECT_EQ(seconds_in_slurm_time("UNLIMITED"), std::nullopt);
}

}  // namespace
}  // namespace oarlock::launch
