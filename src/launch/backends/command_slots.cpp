// Runs the command anew for each attempt.
#include "launch/backends/command_slots.hpp"

#include "launch/backends/file_server.hpp"
#include "launch/files/outputs.hpp"

namespace oarlock::launch {
namespace {

class CommandSlots final : public Slots {
 public:
  CommandSlots(const Job& job, Invocation command, EventLoop& loop, Journal& journal,
               const machine::System& system)
      : job_(job), command_(std::move(command)), loop_(loop), journal_(journal), system_(system) {}

  void start(Receive receive) override {
    loss_.reset();
    relay_.emplace(loop_, command_, journal_.scheduler_log(), leftovers_of(job_), 3);
    relay_->link().on_message = [receive = std::move(receive)](const std::string& peer,
                                                               const Message& message) {
      receive(static_cast<unsigned>(std::stoul(peer)), message);
    };
  }

  void send(const std::string& peer, const Message& message) override {
    relay_->link().send(peer, message);
  }

  std::optional<Loss> loss() override {
    if (!loss_ && relay_ && relay_->link().is_closed()) loss_ = {relay_->explain_end()};
    return loss_;
  }

  void stop() override { relay_.reset(); }

  Message call_jvm(const Message& request) override {
    if (!file_server_) file_server_.emplace(loop_, system_, journal_.copy_of_scheduler_log());
    return file_server_->call(request);
  }

 private:
  const Job& job_;
  Invocation command_;
  EventLoop& loop_;
  Journal& journal_;
  const machine::System& system_;
  std::optional<FileServer> file_server_;
  std::optional<Relay> relay_;
  std::optional<Loss> loss_;
};

}  // namespace

Invocation task_command(const Job& job, const machine::System& system) {
  Invocation command{{task_program(system), "serve"}, system.environment};
  command.environment.erase("OARLOCK_TASK");
  if (job.backend() == Backend::local) command.environment["OARLOCK_TASK"] = "0";
  const auto& output = job.staging.output;
  if (job.staging.scratch) {
    command.arguments.push_back(*job.staging.scratch);
  } else if (job.backend() == Backend::local && output && !is_uri(*output)) {
    // On the output's file system, gathering copies nothing.
    std::string folder = parent_of(*output);
    while (!std::filesystem::exists(folder + "/")) {
      folder = parent_of(folder);
    }
    command.arguments.push_back(folder + "/");
  }
  return command;
}

std::unique_ptr<Slots> open_command_slots(const Job& job, Invocation command, EventLoop& loop,
                                          Journal& journal, const machine::System& system) {
  return std::make_unique<CommandSlots>(job, std::move(command), loop, journal, system);
}

std::vector<std::filesystem::path> leftovers_of(const Job& job) {
  if (!job.staging.output || is_uri(*job.staging.output)) return {};
  return {stage_of(job)};
}

}  // namespace oarlock::launch
