// Works only from what the tasks have said, so that any cluster can be tested.
#include "launch/gang/layout.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/files/file.hpp"
#include "launch/gang/mpirun.hpp"

namespace oarlock::launch {
namespace {

std::vector<Host> group_by_host(const Job& job, const std::vector<Hello>& hellos) {
  std::vector<Host> hosts;
  std::map<std::string, std::size_t> places;
  for (unsigned task = 0; task < hellos.size(); ++task) {
    const Hello& hello = hellos[task];
    // Copies of a plain program need nothing from each other, so each container can stand alone.
    const std::string key = hello.network + (job.mpi ? "" : hello.container);
    const auto [place, is_new] = places.emplace(key, hosts.size());
    if (is_new) hosts.push_back({.interface = hello.interface, .name = hello.host_name});
    Host& host = hosts[place->second];
    host.tasks.push_back(task);
    host.ranks.resize(host.ranks.size() + job.ranks_of_task(task));
    if (hellos[host.tasks[0]].container != hello.container) {
      throw_input_error(
          "two tasks on {} run in containers that are isolated from each other, so they cannot "
          "share the host's MPI daemon; ask for one large container on each host with "
          "--ranks-per-host, or give each container a network address of its own",
          hello.host_name);
    }
  }
  return hosts;
}

void check_addresses(const std::vector<Host>& hosts, const std::vector<Hello>& hellos) {
  std::set<std::string> seen{""};
  for (const Host& host : hosts) {
    if (seen.insert(host.interface.address).second) continue;
    throw_input_error(
        "{} has no IPv4 address of its own, so the MPI cannot reach it from the job's other hosts; "
        "if the tasks are isolated containers on one host, ask for one with --ranks-per-host",
        hellos[host.tasks[0]].host_name);
  }
}

void number_ranks(const Job& job, const std::vector<Hello>& hellos, const Placer& placer,
                  RankLayout& layout) {
  std::vector<unsigned*> slots;
  std::vector<std::string> names;
  for (Host& host : layout.hosts) {
    for (unsigned& rank : host.ranks) {
      rank = static_cast<unsigned>(slots.size());
      slots.push_back(&rank);
      names.push_back(hellos[host.tasks[0]].host_name);
    }
  }
  if (job.placement.empty()) return;
  if (layout.hosts.size() == 1) {
    layout.note = "all ranks are on one host, so there is nothing to place";
    return;
  }
  const HostAssignment assignment = placer(job.placement, names);
  for (unsigned rank = 0; rank < slots.size(); ++rank)
    *slots.at(assignment.slots.at(rank)) = rank;
  for (Host& host : layout.hosts)
    std::ranges::sort(host.ranks);
  std::ranges::sort(layout.hosts, {}, &Host::ranks);
  layout.note = assignment.note;
}

/// Where copies of a plain program can meet, in the variables that torch.distributed reads.
machine::Environment rendezvous_at(const Hello& first, const std::vector<Hello>& hellos) {
  const bool is_one_host =
      std::ranges::count(hellos, first.network, &Hello::network) == std::ssize(hellos);
  const std::string& address = first.interface.address;
  return {{"MASTER_ADDR", is_one_host       ? "127.0.0.1"
                          : address.empty() ? first.host_name
                                            : address},
          {"MASTER_PORT", std::to_string(first.free_port)}};
}

/// The ranks of a host that have the same allowed CPUs.
struct CpuSharers {
  std::vector<Neighbours> neighbours;
  unsigned ranks = 0;

  void add(const RankPlan& rank) {
    const bool is_like_last = !neighbours.empty() && neighbours.back().threads == rank.threads &&
                              neighbours.back().gpus.empty() && rank.gpus.empty();
    if (!is_like_last) neighbours.push_back({0, rank.threads, rank.gpus});
    ++neighbours.back().ranks;
    ++ranks;
  }
};

/// Hands out GPUs, and remembers who has each.
class GpuLedger {
 public:
  explicit GpuLedger(const Job& job) : job_(job) {}

  std::vector<machine::GpuIdentity> take(const Hello& hello, unsigned rank, unsigned in_task,
                                         unsigned on_host) {
    const unsigned each = gpus_per_rank(job_);
    if (each == 0 || (hello.gpus.empty() && !job_.resources.gpus)) return {};
    const std::size_t first = std::size_t{each} * (hello.gpus_are_granted ? in_task : on_host);
    if (first + each > hello.gpus.size()) {
      throw_input_error(
          "{} has {} GPUs for this job, too few to give rank {} its own {}; use fewer ranks, or "
          "--gpus 0 to let the ranks choose for themselves",
          hello.host_name, hello.gpus.size(), rank, each);
    }
    const auto own = std::span(hello.gpus).subspan(first, each);
    for (const machine::GpuIdentity& gpu : own) {
      // Containers number their GPUs from 0, so only a UUID tells those apart.
      const auto [owner, is_new] =
          owners_.emplace(gpu.uuid.empty() ? hello.network + gpu.address : gpu.uuid, rank);
      if (is_new) continue;
      throw_input_error(
          "ranks {} and {} were both given GPU {} of {}; its workers or executors must each "
          "discover different GPUs, or ask for one executor on each host with --ranks-per-host",
          owner->second, rank, gpu.address, hello.host_name);
    }
    return {own.begin(), own.end()};
  }

 private:
  const Job& job_;
  std::map<std::string, unsigned> owners_;
};

}  // namespace

unsigned gpus_per_rank(const Job& job) {
  return job.resources.gpus.value_or(job.program.uses_gpu ? 1 : 0);
}

RankLayout lay_out(const Job& job, const std::vector<Hello>& hellos, const Placer& placer) {
  RankLayout layout{group_by_host(job, hellos), std::vector<TaskPlan>(hellos.size())};
  if (job.mpi && layout.hosts.size() > 1) check_addresses(layout.hosts, hellos);
  const std::string secret = unique_name() + unique_name();
  GpuLedger gpus(job);
  number_ranks(job, hellos, placer, layout);
  const bool is_interleaved = std::ranges::any_of(layout.hosts, [](const Host& host) {
    return host.ranks.back() - host.ranks.front() >= host.ranks.size();
  });
  const machine::Environment rendezvous = rendezvous_at(hellos[layout.first_task()], hellos);
  const std::string networks = job.mpi ? networks_between(layout.hosts) : "";
  for (const Host& host : layout.hosts) {
    unsigned on_host = 0;
    TaskPlan for_host{.ranks_on_host = static_cast<unsigned>(host.ranks.size()),
                      .first_rank_on_host = host.ranks[0],
                      .is_interleaved = is_interleaved,
                      .leader = hellos[host.tasks[0]].folders,
                      .launcher = hellos[layout.first_task()].folders,
                      .secret = secret};
    if (job.mpi)
      for_host.mpi_settings =
          mpi_settings(job, layout.hosts.size(), networks, for_host.leader.session);
    for_host.rank_settings = job.mpi ? mpi_rank_settings(job, layout.hosts, host) : rendezvous;

    std::map<std::vector<unsigned>, CpuSharers> by_mask;
    for (const unsigned task : host.tasks) {
      const Hello& hello = hellos[task];
      const unsigned count = job.ranks_of_task(task);
      TaskPlan& plan = layout.plans[task] = for_host;
      CpuSharers& sharers = by_mask[hello.allowed_cpus];
      plan.earlier_neighbours = sharers.ranks;
      for (unsigned at = 0; at < count; ++at, ++on_host) {
        const unsigned rank = host.ranks[on_host];
        plan.ranks.push_back(
            {rank, on_host,
             job.resources.threads.value_or(std::max(hello.cpus / job.ranks_of_task(0), 1U)),
             gpus.take(hello, rank, at, on_host)});
        sharers.add(plan.ranks.back());
      }
    }
    for (const unsigned task : host.tasks) {
      layout.plans[task].neighbours = by_mask[hellos[task].allowed_cpus].neighbours;
    }
    layout.plans[host.tasks[0]].host_ranks = host.ranks;
  }
  return layout;
}

}  // namespace oarlock::launch
