// The coordinator's side of the protocol. Messages only change the state; the steps wait on it.
#include "launch/gang/attempt.hpp"

#include <algorithm>
#include <csignal>

#include "base/json/json_fields.hpp"
#include "launch/channel/relay.hpp"
#include "launch/gang/mpirun.hpp"
#include "launch/program/bundle.hpp"

namespace oarlock::launch {

Attempt::Attempt(const Job& job, EventLoop& loop, Slots& slots, Journal& journal,
                 InputSource& input)
    : job_(job),
      loop_(loop),
      slots_(slots),
      journal_(journal),
      input_(input),
      tails_(job.resources.ranks),
      has_joined_(job.resources.ranks) {
  journal.record.ranks = first_record(job).ranks;
  journal.record.profile = Json();
  input.rewind();
  slots.start([this](unsigned task, const Message& message) { receive(task, message); });
  Job for_tasks = job;
  for_tasks.placement.clear();
  slots.broadcast({"job", pack(for_tasks)});
}

void Attempt::receive(unsigned task, const Message& message) {
  last_heard_[task] = loop_.now();
  const std::string& kind = message[0];
  if (kind == "output") {
    const auto rank = static_cast<unsigned>(std::stoul(message.at(1)));
    tails_.at(rank).add(message.at(3));
    echo({rank, message[2] == "1" ? Stream::output : Stream::errors, message[3]});
  } else if (kind == "beat" || kind == "state") {
    for (const std::string& rank : std::span(message).subspan(1)) {
      rank_changed(unpack<RankRecord>(rank));
    }
  } else if (kind == "exit") {
    rank_ended(unpack<RankRecord>(message.at(1)), message.at(2));
  } else if (kind == "joined") {
    has_joined_.at(std::stoul(message.at(1))) = true;
  } else if (kind == "fed") {
    fed(std::stoull(message.at(1)));
  } else if (kind == "note") {
    journal_.note(message.at(1));
  } else if (kind == "warned") {
    fail({fmt::format("{} was told to stop by SIGTERM", name_of_task(task))});
  } else if (kind == "gone") {
    lost_tasks_.insert(task);
    fail({message.at(1)});
  } else if (kind == "talk") {
    launcher_talk_.add(message.at(1));
  } else if (kind == "mpi-exit") {
    mpi_ended(task, std::stoi(message.at(1)));
  } else if (kind == "daemon") {
    order_daemon(message.at(1), message.at(2));
  } else if (kind == "error" && awaited_) {
    // The other hosts must still finish.
    answers_[*awaited_][task] = message;
  } else if (kind == "error") {
    const bool is_far = job_.backend() != Backend::local && task < hellos_.size();
    fail({.message =
              (is_far ? "on " + hellos_[task].host_name + ": " : "") + with_remedy(message.at(1)),
          .kind = message.at(2) == "final" ? Failure::Kind::final : Failure::Kind::passing});
  } else {
    answers_[kind][task] = message;
  }
}

/// An exception would cost the messages that follow, which a job that is stopping still needs.
void Attempt::echo(const LogEntry& entry) {
  try {
    journal_.add(entry);
  } catch (const OutputClosed&) {
    fail({"", 128 + SIGPIPE, Failure::Kind::cancelled});
  } catch (const Error& error) {
    fail({error.what()});
  }
}

void Attempt::rank_changed(const RankRecord& rank) {
  RankRecord& known = journal_.record.ranks.at(rank.rank);
  const bool starts_reading = rank.rank == 0 && known.state == "waiting";
  known = rank;
  if (!starts_reading) return;
  wants_input_ = !job_.inherits_input && !failure_;
  feed();
}

void Attempt::rank_ended(const RankRecord& rank, const std::string& own_message) {
  journal_.record.ranks.at(rank.rank) = rank;
  if (rank.state == "failed") {
    fail(explain_rank(job_, rank, own_message, tails_[rank.rank], launcher_talk_));
  } else if (rank.state == "succeeded") {
    if (!has_joined_[rank.rank] && !absent_rank_) absent_rank_ = rank.rank;
    if (++succeeded_ == job_.resources.ranks && job_.mpi) slots_.broadcast({"release"});
  }
}

void Attempt::order_daemon(const std::string& address, const std::string& command) {
  const auto leader = leaders_.find(address);
  if (leader == leaders_.end()) return fail({"the MPI asked for the unknown host " + address});
  daemon_orders_.emplace(leader->second, Message{"daemon", command, launcher_});
  // The launcher serves its own host. If it wants another number of daemons, a timer sends them.
  if (++daemons_ == layout_.hosts.size() - 1) send_daemon_orders();
}

void Attempt::send_daemon_orders() {
  if (!daemon_orders_.empty()) slots_.send(std::exchange(daemon_orders_, {}));
}

void Attempt::mpi_ended(unsigned task, int status) {
  const bool is_launcher = task == layout_.first_task();
  const bool is_done = status == 0 && (!is_launcher || succeeded_ == job_.resources.ranks);
  launcher_has_ended_ |= is_launcher && is_done;
  if (is_done || (blame_timer_ && !is_launcher)) return;
  const std::string who =
      is_launcher ? base_name(launcher_) : "the MPI's daemon on " + hellos_[task].host_name;
  // If a rank is the cause, its own report is on the way.
  blame_timer_ = loop_.every(is_launcher ? 0.2 : 1, [this, who, status] {
    const auto early = std::ranges::find(journal_.record.ranks, "succeeded", &RankRecord::state);
    const bool left_early = early != journal_.record.ranks.end();
    fail({.message = (left_early ? fmt::format("rank {} exited without calling MPI_Finalize: ",
                                               early->rank)
                                 : "") +
                     fmt::format("{} failed with code {}{}", who, status,
                                 launcher_talk_.quoted("it said", 20)),
          .exit_code = status != 0 ? status : own_failure_code});
  });
}

std::string Attempt::name_of_task(unsigned task) const {
  return task < hellos_.size() ? hellos_[task].host_name : fmt::format("task {}", task);
}

void Attempt::fail(Failure failure) {
  if (!failure_) failure_ = std::move(failure);
}

void Attempt::check_health() {
  if (absent_rank_ && std::ranges::count(has_joined_, true) > 0) {
    fail({.message = fmt::format("rank {} exited before MPI_Init, where the others wait for it{}",
                                 *absent_rank_, tails_[*absent_rank_].quoted("its last lines", 10)),
          .exit_code = 1});
  }
  for (const auto& [task, heard] : last_heard_) {
    if (loop_.now() - heard < job_.silence_seconds) continue;
    fail({fmt::format("{} has been silent for {:.0f} s; if it is only slow, raise --silence",
                      name_of_task(task), job_.silence_seconds)});
  }
}

void Attempt::await(FunctionRef<bool()> done) {
  const auto checking = loop_.every(0.25, [this] { check_health(); });
  loop_.run_until([&] { return failure_ || done() || slots_.loss(); });
  if (!failure_ && done()) return;
  throw loss();
}

Failure Attempt::loss() const {
  const std::optional<Slots::Loss> loss = slots_.loss();
  if (failure_ || !loss) return failure_.value_or(Failure{"a host has fallen silent"});
  return {.message = loss->cause,
          .kind = loss->is_final ? Failure::Kind::final : Failure::Kind::passing};
}

std::size_t Attempt::answers_of(const std::string& kind) const {
  const auto found = answers_.find(kind);
  return found == answers_.end() ? 0 : found->second.size();
}

std::map<unsigned, Message>& Attempt::await_answers(const std::string& kind, std::size_t count) {
  await([&] { return answers_of(kind) == count; });
  return answers_[kind];
}

void Attempt::await_slots(const Placer& placer) {
  for (const auto& [task, message] : await_answers("hello", job_.tasks())) {
    hellos_.push_back(unpack<Hello>(message.at(1)));
  }
  layout_ = lay_out(job_, hellos_, placer);
  for (const Host& host : layout_.hosts)
    leaders_.emplace(host.interface.address, host.tasks[0]);
  if (!layout_.note.empty()) journal_.note(layout_.note);
  if (const auto warned =
          std::ranges::find_if(hellos_, [](const Hello& one) { return one.warning.has_value(); });
      warned != hellos_.end() && layout_.hosts.size() > 1) {
    journal_.note(fmt::format("on {}, {}", warned->host_name, *warned->warning));
  }
  if (job_.program.uses_gpu && !job_.resources.gpus && layout_.plans[0].ranks[0].gpus.empty()) {
    journal_.note("the program has GPU code, but no GPU was found for it");
  }
}

std::vector<InputPiece> Attempt::mpi_to_ship() const {
  const auto lacking =
      std::ranges::find_if(hellos_, [](const Hello& one) { return !one.launcher; });
  if (!job_.mpi || lacking == hellos_.end()) return {};
  journal_.note(fmt::format("{} lacks {}, so this host's is shipped", lacking->host_name,
                            name_of(job_.mpi->flavour)));
  return job_.mpi_pieces.empty() ? bundle_mpi(*job_.mpi, machine::System::current())
                                 : job_.mpi_pieces;
}

void Attempt::stage(const InputPlan& inputs) {
  const std::vector<InputPiece> mpi = mpi_to_ship();
  // MPI ranks in the stage have one working and one output folder, which the first host fills.
  const bool has_one_folder = job_.mpi && job_.staging.works_in_stage;
  Orders plans;
  for (const Host& host : layout_.hosts) {
    const bool fills_folders = !has_one_folder || host.tasks[0] == layout_.first_task();
    const FetchOrder delivery{
        fills_folders ? inputs.of(host.ranks) : InputPlan{inputs.fetched.of(host.ranks)}, mpi};
    for (const unsigned task : host.tasks) {
      Message order{"plan", pack(layout_.plans[task])};
      if (task == host.tasks[0]) order.push_back(pack(delivery));
      plans.emplace(task, std::move(order));
    }
  }
  slots_.send(plans);
  auto& ready = await_answers("ready", job_.tasks());
  launcher_ = unpack<Staged>(ready[layout_.first_task()].at(1)).launcher;
  Orders starts;
  for (const Host& host : layout_.hosts) {
    for (const unsigned task : host.tasks) {
      starts.emplace(task, Message{"go", ready[host.tasks[0]].at(1)});
    }
  }
  slots_.send(starts);
}

void Attempt::feed() {
  if (!wants_input_ || offered_bytes_ > 0) return;
  const auto bytes = input_.peek();
  if (bytes && bytes->empty()) return;
  send(layout_.first_task(), {"input", bytes.value_or("")});
  offered_bytes_ = bytes ? bytes->size() : 0;
  wants_input_ = bytes.has_value();
}

void Attempt::fed(std::size_t bytes) {
  const bool is_first = input_.offset() == 0;
  input_.take(bytes);
  wants_input_ &= bytes == std::exchange(offered_bytes_, 0);
  journal_.record.input_bytes = std::max(journal_.record.input_bytes, input_.offset());
  // A client elsewhere sends no more until it knows that the program reads.
  if (is_first) journal_.save();
  feed();
}

void Attempt::run(const InputPlan& inputs) {
  stage(inputs);
  has_started_ = true;
  if (job_.mpi) {
    Message order =
        mpirun_arguments(job_, layout_.hosts, hellos_[layout_.first_task()].folders.session);
    order.insert(order.begin(), {"launch", host_file_text(job_, layout_.hosts)});
    send(layout_.first_task(), order);
  }
  const auto ordering = loop_.every(0.5, [this] { send_daemon_orders(); });
  const auto reading = loop_.when_ready(
      [this] {
        return pollfd{wants_input_ && offered_bytes_ == 0 ? input_.descriptor() : -1, POLLIN};
      },
      [this] { feed(); });
  const auto looking = loop_.every(0.1, [this] { feed(); });
  await([&] { return succeeded_ == job_.resources.ranks && (!job_.mpi || launcher_has_ended_); });
  if (!launcher_talk_.text().empty() && !job_.is_own_program) {
    journal_.add({.bytes = launcher_talk_.text()});
  }
  // Only MPICH's ranks talk to their launcher through us.
  if (job_.mpi && job_.mpi->flavour == machine::MpiFlavour::mpich &&
      job_.program.imports_mpi_init && job_.resources.ranks > 1 &&
      std::ranges::count(has_joined_, true) == 0) {
    throw Failure{fmt::format("no rank reached {}, so each ran alone; name the program's own "
                              "launcher with --mpi FOLDER, or pass --mpi none if that is meant",
                              printable(launcher_)),
                  own_failure_code, Failure::Kind::final};
  }
}

Json Attempt::profile() const {
  const auto found = answers_.find("profile");
  if (found == answers_.end()) return {};
  Json::List tasks;
  for (const auto& [task, message] : found->second) {
    tasks.push_back(Json::parse(message.at(1)));
  }
  return tasks;
}

}  // namespace oarlock::launch
