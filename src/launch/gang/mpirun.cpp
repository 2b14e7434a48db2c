// The flags and settings of Open MPI 4, Open MPI 5 and MPICH.
#include "launch/gang/mpirun.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <set>
#include <utility>

#include "machine/fields.hpp"

namespace oarlock::launch {
namespace {

using machine::Environment;
using machine::MpiFlavour;

/// Every task gets the list, and it must fit in one variable.
constexpr std::size_t most_networks = 32;

/// A subnet such as "10.1.0.0/16", with no more than `bits` in its prefix.
std::string widened(const std::string& subnet, unsigned bits) {
  const std::size_t slash = subnet.find('/');
  in_addr address{};
  if (machine::leading_number(subnet.substr(slash + 1)).value_or(0) <= bits ||
      inet_pton(AF_INET, subnet.substr(0, slash).c_str(), &address) != 1) {
    return subnet;
  }
  const std::uint32_t first = ntohl(address.s_addr) >> (32 - bits) << (32 - bits);
  return fmt::format("{}.{}.{}.{}/{}", first >> 24, first >> 16 & 255, first >> 8 & 255,
                     first & 255, bits);
}

Environment open_mpi_settings(const Job& job, bool is_spread, const std::string& networks,
                              const std::string& session) {
  Environment settings{{"OMPI_ALLOW_RUN_AS_ROOT", "1"}, {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"}};
  // Segments go where they are cleared away, also after a kill.
  if (job.mpi->has_prrte) {
    settings.insert(
        {{"PRTE_MCA_prte_tmpdir_base", session}, {"OMPI_MCA_btl_sm_backing_directory", session}});
    if (is_spread) settings.emplace("PRTE_MCA_prte_if_include", networks);
  } else {
    settings.insert({{"OMPI_MCA_orte_tmpdir_base", session},
                     {"OMPI_MCA_btl_vader_backing_directory", session},
                     {"OMPI_MCA_oob_tcp_if_include", networks}});
  }
  settings.insert({{"OMPI_MCA_osc_sm_backing_directory", session},
                   {"OMPI_MCA_osc_rdma_backing_directory", session}});
  if (!job.is_own_program) return settings;

  // No backtraces: the failure names the signal.
  settings.insert({{"OMPI_MCA_opal_signal", ""}, {"OMPI_MCA_mpi_yield_when_idle", "1"}});
  if (is_spread) return settings;
  // Shared memory alone. Loading the network libraries costs time and resident memory.
  settings.insert({{"OMPI_MCA_pml", "ob1"},
                   {"OMPI_MCA_btl", "self,vader"},
                   {"OMPI_MCA_osc", "sm"},
                   {"OMPI_MCA_coll", "basic,libnbc,self,tuned"}});
  return settings;
}

Environment mpich_settings(const Job& job, bool is_spread, const std::string& session) {
  // A System V segment could outlive a killed rank.
  Environment settings{{"UCX_TLS", "^sysv"}, {"UCX_POSIX_DIR", session}};
  if (!job.is_own_program) return settings;
  // Some kernels forbid cma, which only makes large messages faster.
  if (!is_spread) settings["UCX_TLS"] = "self,posix,cma";
  settings.insert({{"UCX_WARN_INVALID_CONFIG", "n"}, {"UCX_HANDLE_ERRORS", "none"}});
  return settings;
}

std::vector<std::string> open_mpi_arguments(const Job& job, std::size_t hosts, bool is_interleaved,
                                            const std::string& host_file, const std::string& rsh) {
  std::vector<std::string> words{"--hostfile", host_file};
  if (hosts == 1) words = {"--host", fmt::format("localhost:{}", job.resources.ranks)};
  words.insert(words.end(), {"--bind-to", "none"});
  const bool has_prrte = job.mpi->has_prrte;
  const std::string plm = has_prrte ? "ssh" : "rsh";
  const auto set = [&](const std::string& name, const std::string& value) {
    words.insert(words.end(), {has_prrte ? "--prtemca" : "--mca", name, value});
  };
  words.insert(words.end(),
               {"--map-by", is_interleaved ? "seq:OVERSUBSCRIBE" : "slot:OVERSUBSCRIBE"});
  set("plm", plm);
  set("plm_" + plm + "_agent", hosts > 1 ? rsh : "false");
  if (hosts == 1) return words;
  // In a tree, daemons would start each other. Beyond this many at once, the launcher would wait.
  set("plm_" + plm + "_no_tree_spawn", "1");
  set("plm_" + plm + "_num_concurrent", std::to_string(hosts));
  if (!has_prrte) set("routed", "direct");
  words.emplace_back("--leave-session-attached");
  return words;
}

using HostRun = std::pair<const Host*, std::size_t>;

/// The stretches of consecutive ranks that share a host.
std::vector<HostRun> runs_of(const std::vector<Host>& hosts) {
  std::map<unsigned, const Host*> by_rank;
  for (const Host& host : hosts) {
    for (const unsigned rank : host.ranks)
      by_rank[rank] = &host;
  }
  std::vector<HostRun> runs;
  for (const auto& [rank, host] : by_rank) {
    if (runs.empty() || runs.back().first != host) runs.emplace_back(host, 0);
    ++runs.back().second;
  }
  return runs;
}

bool spoils(const Job& job, MpiFlavour flavour) {
  return job.resources.ranks > 1 && job.mpi_choice != "none" &&
         !(job.mpi && job.mpi->flavour == flavour);
}

}  // namespace

std::string networks_between(const std::vector<Host>& hosts) {
  if (hosts.size() == 1) return "lo";
  std::set<std::string> subnets;
  for (const Host& host : hosts)
    subnets.insert(host.interface.subnet);
  for (unsigned bits = 31; bits > 0 && subnets.size() > most_networks; --bits) {
    for (const std::string& subnet : std::exchange(subnets, {}))
      subnets.insert(widened(subnet, bits));
  }
  return fmt::to_string(fmt::join(subnets, ","));
}

Environment mpi_settings(const Job& job, std::size_t hosts, const std::string& networks,
                         const std::string& session) {
  Environment settings = job.mpi->flavour == MpiFlavour::openmpi
                             ? open_mpi_settings(job, hosts > 1, networks, session)
                             : mpich_settings(job, hosts > 1, session);
  // Both MPIs survey the host in every process, and need hwloc's plugins only to find devices.
  if (job.is_own_program) settings.emplace("HWLOC_PLUGINS_PATH", "");
  return settings;
}

Environment mpi_rank_settings(const Job& job, const std::vector<Host>& hosts, const Host& host) {
  if (job.mpi->flavour != MpiFlavour::openmpi) return {};
  // Another host's subnet may be that of a container bridge on this one.
  return {{"OMPI_MCA_btl_tcp_if_include", hosts.size() > 1 ? host.interface.subnet : "lo"}};
}

std::string host_file_text(const Job& job, const std::vector<Host>& hosts) {
  if (hosts.size() == 1) return {};
  const std::vector<HostRun> runs = runs_of(hosts);
  std::string text;
  for (const auto& [host, ranks] : runs) {
    // Addresses rather than names, which need no name server.
    const std::string& address = host->interface.address;
    if (job.mpi->flavour != MpiFlavour::openmpi) {
      text += fmt::format("{}:{}\n", address, ranks);
    } else if (runs.size() == hosts.size()) {
      text += fmt::format("{} slots={}\n", address, ranks);
    } else {
      // Open MPI's sequential mapper takes a line for each rank. That of version 4 knows the
      // launcher's own host only by its name.
      const bool needs_name = host == hosts.data() && !job.mpi->has_prrte;
      for (std::size_t rank = 0; rank < ranks; ++rank)
        text += (needs_name ? host->name : address) + '\n';
    }
  }
  return text;
}

std::vector<std::string> mpirun_arguments(const Job& job, const std::vector<Host>& hosts,
                                          const std::string& session) {
  const std::string host_file = fmt::format("{}/{}", session, host_file_name);
  const std::string rsh = session + "/rsh";

  std::vector<std::string> words;
  if (job.mpi->flavour == MpiFlavour::openmpi) {
    const bool is_interleaved = runs_of(hosts).size() > hosts.size();
    words = open_mpi_arguments(job, hosts.size(), is_interleaved, host_file, rsh);
  } else {
    words = {"-rmk", "user", "-bind-to", "none", "-genvnone"};
    if (hosts.size() == 1) {
      words.insert(words.end(), {"-hosts", fmt::format("127.0.0.1:{}", job.resources.ranks),
                                 "-launcher", "fork", "-iface", "lo"});
    } else {
      words.insert(words.end(), {"-f", host_file, "-launcher", "rsh", "-launcher-exec", rsh,
                                 "-localhost", hosts[0].interface.address});
    }
  }
  words.insert(words.end(), {"-wdir", "/", "-n", std::to_string(job.resources.ranks), "/bin/sh",
                             "-c", R"(exec "$OARLOCK_TASK_PROGRAM" stand-in)"});
  return words;
}

Environment spoil_other_mpis(const Job& job) {
  Environment settings;
  // Version 4 meets the first before it starts a daemon, which would swallow its complaint.
  if (spoils(job, MpiFlavour::openmpi)) {
    settings.insert(
        {{"OMPI_MCA_schizo", machine::wrong_mpi_mark}, {"OMPI_MCA_pml", machine::wrong_mpi_mark}});
  }
  // With no port in it, MPICH gives up before it looks for such a host.
  if (spoils(job, MpiFlavour::mpich)) settings.emplace("PMI_PORT", machine::wrong_mpi_mark);
  return settings;
}

std::optional<MpiFlavour> spoiled_mpi(const Job& job, std::string_view printed) {
  for (const auto& [flavour, complaint] :
       {std::pair(MpiFlavour::openmpi, "*** An error occurred in MPI_Init"),
        std::pair(MpiFlavour::mpich, "from oarlock_wrong_mpi")}) {
    if (spoils(job, flavour) && printed.find(complaint) != printed.npos) return flavour;
  }
  return std::nullopt;
}

}  // namespace oarlock::launch
