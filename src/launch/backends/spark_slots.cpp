// The other end lives through all attempts: Session.java, or the hub of oarlock.spark.
#include "launch/backends/spark_slots.hpp"

#include "launch/backends/command_slots.hpp"
#include "launch/backends/spark.hpp"
#include "launch/channel/relay.hpp"
#include "launch/files/files.hpp"

namespace oarlock::launch {
namespace {

/// Where Oarlock.java connects its child.
constexpr int from_driver = 3;
constexpr int to_driver = 4;

File inherited(int descriptor) {
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  return {descriptor, "the Spark driver"};
}

class SparkSlots final : public Slots {
 public:
  SparkSlots(const Job& job, EventLoop& loop, Journal& journal, const machine::System& system)
      : job_(job), loop_(loop), journal_(journal) {
    if (is_in_application(system)) {
      parent_.emplace(loop, inherited(from_driver), inherited(to_driver));
    } else {
      relay_.emplace(loop, spark_submit_command(job, system), journal.scheduler_log(),
                     leftovers_of(job),
                     GracePeriods{jvm_grace_seconds, job.grace_seconds + rescue_seconds});
    }
    link().on_message = [this](const std::string& peer, const Message& message) {
      if (peer == the_jvm) return hear_driver(message);
      if (receive_) receive_(static_cast<unsigned>(std::stoul(peer)), message);
    };
  }

  void start(Receive receive) override {
    receive_ = std::move(receive);
    loss_.reset();
    is_running_ = true;
    Message order{"start", fmt::format("oarlock {} ({})", job_.name, job_.id),
                  std::to_string(job_.tasks()), std::to_string(job_.wait_seconds)};
    append_transfers(order, job_.runtime, "runtime");
    link().send(the_jvm, order);
  }

  void broadcast(const Message& message) override { link().send(all_tasks, message); }

  void send(const Orders& orders) override {
    for (const auto& [task, message] : orders)
      link().send(std::to_string(task), message);
  }

  std::optional<Loss> loss() override {
    if (!loss_ && link().is_closed()) {
      loss_ = {relay_ ? relay_->explain_end() : "the Spark driver has ended", true};
    }
    return loss_;
  }

  bool is_open() override { return is_running_ && !link().is_closed(); }

  void stop() override {
    link().send(the_jvm, {"stop"});
    receive_ = nullptr;
    loop_.run_until([&] { return !is_running_ || link().is_closed(); }, jvm_grace_seconds);
  }

  Message call_jvm(const Message& request) override { return link().call_jvm(request); }

 private:
  PeerLink& link() { return relay_ ? relay_->link() : *parent_; }

  void hear_driver(const Message& message) {
    if (message[0] == "note") {
      journal_.note(message.at(1));
    } else if (message[0] == "application") {
      journal_.record.scheduler_id = message.at(1);
    } else if (message[0] == "lost") {
      if (!loss_) loss_ = {with_remedy(message.at(1)), message.at(2) == "final"};
    } else if (message[0] == "ended") {
      is_running_ = false;
      if (!loss_) loss_ = {"Spark's tasks have ended"};
    }
  }

  const Job& job_;
  EventLoop& loop_;
  Journal& journal_;
  std::optional<Relay> relay_;
  std::optional<PeerLink> parent_;
  Receive receive_;
  bool is_running_ = false;
  std::optional<Loss> loss_;
};

}  // namespace

std::unique_ptr<Slots> open_spark_slots(const Job& job, EventLoop& loop, Journal& journal,
                                        const machine::System& system) {
  return std::make_unique<SparkSlots>(job, loop, journal, system);
}

}  // namespace oarlock::launch
