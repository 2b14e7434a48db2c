// A rank that goes wrong can write anything into its ledger, so no index from there is trusted.
#include "profile/measure/mpi_meter.hpp"

#include <sys/mman.h>

#include "base/files/file.hpp"

namespace oarlock::profile {
namespace {

/// For a whole job. Each rank may list 64 however many there are.
constexpr std::size_t most_pairs = 1U << 20U;

std::string mpi_name(std::size_t call) {
  return std::string("MPI_") + pmpi::call_names.at(call).name;
}

}  // namespace

MpiMeter::MpiMeter(const std::filesystem::path& folder, unsigned ranks, double now)
    : path_(folder / pmpi::ledger_name), ranks_(ranks), first_time_(now) {}

void MpiMeter::try_to_map() {
  const File file(open(path_.c_str(), O_RDONLY | O_CLOEXEC), path_);
  const std::size_t bytes = pmpi::MpiCounters::bytes_for(ranks_);
  if (!file || file.size() != bytes) return;
  void* memory = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (memory == MAP_FAILED) return;
  ledger_.reset(static_cast<const pmpi::MpiCounters*>(memory),
                [memory, bytes](const pmpi::MpiCounters*) { munmap(memory, bytes); });
}

double MpiMeter::seconds_per_tick() const {
  const std::uint64_t nanoseconds = pmpi::nanoseconds_on(CLOCK_MONOTONIC) - first_nanoseconds_;
  return static_cast<double>(nanoseconds) / 1e9 /
         static_cast<double>(pmpi::ticks_now() - first_ticks_);
}

void MpiMeter::sample(Period period, bool is_running) {
  if (!ledger_) try_to_map();
  if (!ledger_) return;
  std::array<std::uint64_t, pmpi::accounts> ticks{};
  for (std::size_t account = 0; account < ticks.size(); ++account) {
    ticks[account] = ledger_->ticks[account].load(std::memory_order_acquire);
  }
  const std::uint64_t entered = ledger_->entered.load(std::memory_order_acquire);
  const unsigned open_account = ledger_->entered_account.load(std::memory_order_relaxed);
  const std::uint64_t now = pmpi::ticks_now();
  if (is_running && entered != 0 && entered < now && open_account < ticks.size()) {
    ticks[open_account] += now - entered;
  }
  const double rate = seconds_per_tick();
  for (std::size_t account = 0; account < ticks.size(); ++account) {
    accounts_[account].raise_to(period.from, period.to, static_cast<double>(ticks[account]) * rate);
  }
}

PeerUse MpiMeter::list_peers(std::set<std::string>& missing) const {
  const pmpi::Peer* peers = ledger_->peers();
  std::vector<std::pair<std::uint64_t, unsigned>> found;
  for (unsigned rank = 0; rank < ranks_; ++rank) {
    const std::uint64_t bytes = peers[rank].sent_bytes + peers[rank].fetched_bytes;
    if (bytes + peers[rank].messages > 0) found.emplace_back(bytes, rank);
  }
  const std::size_t most = std::max<std::size_t>(64, most_pairs / std::max<std::size_t>(ranks_, 1));
  if (found.size() > most) {
    missing.insert(fmt::format("traffic to all but the {} largest peers of a rank", most));
    std::ranges::sort(found, std::greater());
    found.resize(most);
    std::ranges::sort(found, {}, [](const auto& peer) { return peer.second; });
  }
  PeerUse use;
  for (const auto& [bytes, rank] : found) {
    use.ranks.push_back(rank);
    use.sent_bytes.push_back(peers[rank].sent_bytes);
    use.messages.push_back(peers[rank].messages);
    use.fetched_bytes.push_back(peers[rank].fetched_bytes);
  }
  return use;
}

std::vector<CollectiveUse> MpiMeter::list_collectives() const {
  std::vector<CollectiveUse> uses;
  for (const auto& [key, calls, bytes] : ledger_->collectives) {
    const auto call = static_cast<std::size_t>(key.call);
    const std::size_t end = std::size_t{key.group.first_run} + key.group.runs;
    if (calls == 0 || call >= pmpi::call_names.size() || end > ledger_->runs.size()) continue;
    CollectiveUse use{.operation = mpi_name(call),
                      .is_pairwise = key.is_pairwise,
                      .calls = calls,
                      .bytes = bytes};
    if (key.root >= 0) use.root = key.root;
    for (std::size_t at = key.group.first_run; at < end; ++at) {
      const pmpi::RankRun& run = ledger_->runs[at];
      use.member_runs.insert(use.member_runs.end(), {run.first, run.count, run.stride});
    }
    uses.push_back(std::move(use));
  }
  return uses;
}

void MpiMeter::finish(double seconds, RankProfile& rank, std::set<std::string>& missing) const {
  if (!ledger_) return;
  rank.activity.mpi_start = accounts_[pmpi::starting].finish(seconds);
  rank.activity.mpi = accounts_[pmpi::waiting].finish(seconds);
  rank.activity.mpi_file = accounts_[pmpi::filing].finish(seconds);
  rank.activity.mpi_end = accounts_[pmpi::ending].finish(seconds);
  const double rate = seconds_per_tick();
  MpiUse& use = rank.mpi.emplace();
  if (const std::uint64_t joined = ledger_->joined; joined > first_ticks_) {
    use.joined =
        rounded(std::min(first_time_ + static_cast<double>(joined - first_ticks_) * rate, seconds));
  }
  for (std::size_t call = 0; call < ledger_->calls.size(); ++call) {
    const pmpi::CallTotals& totals = ledger_->calls[call];
    if (totals.calls == 0) continue;
    use.calls.push_back(
        {mpi_name(call), totals.calls, rounded(static_cast<double>(totals.ticks) * rate)});
  }
  double unaccounted = 0;
  for (const CallUse& call : use.calls)
    unaccounted += call.seconds;
  for (const Timeline& account : accounts_)
    unaccounted -= account.total();
  if (unaccounted > 0.05 * seconds + 0.01) {
    missing.insert("MPI's waits in other threads than the one that started it; they count as work");
  }
  use.peers = list_peers(missing);
  use.collectives = list_collectives();
  if (ledger_->unlisted_collectives > 0) {
    missing.insert("some collectives' members and sizes: there were too many different ones");
  }
  if (ledger_->intergroup_collectives.load(std::memory_order_relaxed) > 0)
    missing.insert("the bytes of collectives on an intercommunicator");
}

}  // namespace oarlock::profile
