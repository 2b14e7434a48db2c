// Starts a rank, and reports what becomes of it.
#include "launch/task/ranks/rank_process.hpp"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>

#include "base/json/json_fields.hpp"
#include "base/text/text.hpp"
#include "machine/hardware/binding.hpp"

namespace oarlock::launch {
namespace {

/// Above those that shell scripts use.
constexpr int wire_descriptor = 12;
constexpr double holding_seconds = 2;

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

RankProcess::RankProcess(const Uplink& up, const TaskContext& context, const RankPlan& plan,
                         const std::vector<unsigned>& cpus, std::shared_ptr<PeerLink> stand_in,
                         const machine::Environment& offered, Meter* meter)
    : up_(up),
      context_(context),
      record_{.rank = plan.rank,
              .host = machine::host_name(),
              .state = "running",
              .threads = plan.threads,
              .cpu_list = machine::format_cpu_list(cpus)},
      noted_at_(up.loop.now()),
      stand_in_(std::move(stand_in)) {
  const Job& job = context.job;
  for (const machine::GpuIdentity& gpu : plan.gpus) {
    record_.gpus.push_back(gpu.address);
  }
  // MPI programs count on the terminal that Open MPI gives them to show their lines as they come.
  const bool as_terminal = !job.is_own_program && (job.mpi || job.output_is_terminal);
  const bool is_alone = job.resources.ranks == 1 || job.is_own_program;
  output_ = open_stream("1", {as_terminal, is_alone ? 0 : as_terminal ? 0.25 : INFINITY});
  errors_ = open_stream("2", {false, is_alone ? 0 : 0.25});

  File its_input;
  if (plan.rank == 0 && job.inherits_input) {
    its_input = File(inherited_input_descriptor, "standard input");
  } else if (plan.rank == 0) {
    auto [reader, writer] = make_pipe();
    its_input = std::move(reader);
    input_ = std::move(writer);
    stop_blocking(input_.descriptor());
    // A pipe of one page has room only when it is empty, which shows how far the rank has read.
    fcntl(input_.descriptor(), F_SETPIPE_SZ, 1);
    watches_.push_back(up.loop.when_ready(
        [this] { return pollfd{input_block_.empty() ? -1 : input_.descriptor(), POLLOUT}; },
        [this] { write_input(); }));
  }
  const File its_output = output_->take_writer();
  const File its_errors = errors_->take_writer();
  SpawnOptions surroundings{
      .descriptors = {its_input.descriptor(), its_output.descriptor(), its_errors.descriptor()},
      .folder = Workspace(job, context.plan).working_folder(plan.rank),
      .cpus = cpus,
      .own_session = true};
  Invocation command = context.rank_command(plan, offered);
  // Or each rank of Open MPI 4 surveys the host again, to learn whether it is bound.
  if (!cpus.empty() && offered.contains("OMPI_COMM_WORLD_RANK")) {
    command.environment["OMPI_MCA_orte_bound_at_launch"] = "1";
  }

  File its_wire;
  if (stand_in_) stand_in_->on_message = [](auto&&...) {};
  if (offered.contains("PMI_FD")) {
    auto [near_end, far_end] = make_socket_pair();
    wire_ = std::move(near_end);
    its_wire = std::move(far_end);
    surroundings.descriptors.resize(wire_descriptor, SpawnOptions::closed);
    surroundings.descriptors.push_back(its_wire.descriptor());
    command.environment["PMI_FD"] = std::to_string(wire_descriptor);
    stop_blocking(wire_.descriptor());
    watches_.push_back(up.loop.when_ready([this] { return pollfd{wire_.descriptor(), POLLIN}; },
                                          [this] { relay_to_daemon(); }));
    // Each answer is short, and is awaited before the next request.
    stand_in_->on_message = [this](const std::string&, const Message& message) {
      send(wire_.descriptor(), message.at(1).data(), message.at(1).size(), MSG_NOSIGNAL);
    };
  }
  if (meter != nullptr) meter->equip(plan.rank, command.environment);
  since_start_ = {};
  record_.process = spawn(command, surroundings);
  if (meter != nullptr) meter->started(record_);
  up.send({"state", pack(record_)});
}

RankProcess::~RankProcess() {
  if (stand_in_) stand_in_->close();
}

std::unique_ptr<OutputStream> RankProcess::open_stream(const char* number,
                                                       OutputStream::Options options) {
  return std::make_unique<OutputStream>(
      up_.loop, options,
      [this, number](std::string bytes) {
        up_.send({"output", std::to_string(record_.rank), number, std::move(bytes)});
      },
      [this] { return up_.is_congested(); });
}

void RankProcess::relay_to_daemon() {
  auto bytes = read_some(wire_.descriptor());
  if (!bytes) wire_ = File();
  if (!bytes || bytes->empty()) return;
  if (!std::exchange(has_joined_, true)) up_.send({"joined", std::to_string(record_.rank)});
  // MPICH's launcher takes each stretch of ranks for a host. Without its map, ranks compare their
  // hosts' names, and so still share memory.
  if (context_.plan.is_interleaved) {
    bytes = replace_all(std::move(*bytes), "=PMI_process_mapping", "=PMI_unknown_mapping");
  }
  stand_in_->send(all_tasks, {"pmi", *bytes});
}

void RankProcess::feed(std::string bytes) {
  if (bytes.empty()) input_ = File();
  if (!input_) return;
  input_block_ = std::move(bytes);
  input_written_ = 0;
}

void RankProcess::write_input() {
  pollfd state{input_.descriptor(), POLLOUT};
  poll(&state, 1, 0);
  if ((state.revents & POLLERR) != 0) return end_input();
  if (input_written_ == input_block_.size()) {
    input_block_.clear();
    return up_.send({"fed", std::to_string(input_written_)});
  }
  const ssize_t count = write(input_.descriptor(), input_block_.data() + input_written_,
                              input_block_.size() - input_written_);
  if (count > 0) input_written_ += static_cast<std::size_t>(count);
}

void RankProcess::end_input() {
  if (!input_block_.empty()) {
    int unread = 0;
    ioctl(input_.descriptor(), FIONREAD, &unread);
    up_.send(
        {"fed", std::to_string(input_written_ - std::min<std::size_t>(unread, input_written_))});
  }
  input_block_.clear();
  input_ = File();
}

void RankProcess::note_use(const Usage& usage, const machine::Nvml* nvml) {
  const double seconds = up_.loop.now() - std::exchange(noted_at_, up_.loop.now());
  const double used = std::max(usage.cpu_seconds - record_.cpu_seconds, 0.0);
  record_.cpu_percent = static_cast<unsigned>(std::lround(100 * used / std::max(seconds, 0.1)));
  record_.cpu_seconds += used;
  record_.memory_bytes = usage.memory_bytes;
  record_.peak_memory_bytes = std::max(record_.peak_memory_bytes, usage.memory_bytes);
  if (nvml == nullptr) return;
  machine::GpuUse total;
  for (const std::string& address : record_.gpus) {
    const auto use = nvml->use_of(address);
    if (!use) return;
    record_.gpu_percent = (total.busy_percent += use->busy_percent) / record_.gpus.size();
    record_.gpu_memory_bytes = total.memory_bytes += use->memory_bytes;
  }
}

void RankProcess::drain_streams() {
  output_->drain();
  errors_->drain();
}

void RankProcess::ended(int wait_status, const rusage& usage) {
  record_.seconds = since_start_.seconds();
  drain_streams();
  end_input();
  if (wire_) relay_to_daemon();
  record_.exit_code = shell_status(wait_status);
  if (WIFSIGNALED(wait_status)) record_.signal = WTERMSIG(wait_status);
  record_.cpu_seconds =
      std::max(record_.cpu_seconds, seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime));
  record_.peak_memory_bytes =
      std::max(record_.peak_memory_bytes, static_cast<std::uint64_t>(usage.ru_maxrss) * 1024);
  record_.cpu_percent = 0;
  record_.memory_bytes = 0;
  // Once the launcher has killed its stand-in, a rank's failure follows from another's.
  const bool was_dropped = stand_in_ && stand_in_->is_closed();
  record_.state = record_.exit_code == 0 ? "succeeded" : was_dropped ? "stopped" : "failed";
  if (is_stopping_) record_.state = "stopped";
  const auto failure_file = Workspace(context_.job, context_.plan).failure_file(record_.rank);
  up_.send({"exit", pack(record_), exists(failure_file) ? read_text(failure_file) : ""});

  // After a failure the coordinator stops everything, and the launcher would only add its own talk.
  // Open MPI objects to a rank that ends before MPI_Init only if the others are in it by then.
  if (record_.exit_code != 0 && !was_dropped) return;
  watches_.push_back(up_.loop.every(holding_seconds, [this] { release_stand_in(); }));
}

void RankProcess::release_stand_in() {
  if (!stand_in_ || !record_.exit_code || is_stopping_) return;
  stand_in_->on_message = [](auto&&...) {};
  std::exchange(stand_in_, nullptr)->send(all_tasks, {"exit", std::to_string(*record_.exit_code)});
  wire_ = File();
}

}  // namespace oarlock::launch
