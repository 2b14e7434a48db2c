// One run of a job's whole gang, from the request for slots to the stored outputs.
#pragma once

#include <map>
#include <set>

#include "launch/files/inputs/inputs.hpp"
#include "launch/files/outputs/keep.hpp"
#include "launch/gang/failure.hpp"
#include "launch/gang/input_source.hpp"
#include "launch/gang/layout.hpp"
#include "launch/gang/slots.hpp"
#include "launch/jobs/journal.hpp"
#include "launch/process/event_loop.hpp"

namespace oarlock::launch {

/// Its steps throw Failure.
class Attempt {
 public:
  /// Asks for the slots.
  Attempt(const Job& job, EventLoop& loop, Slots& slots, Journal& journal, InputSource& input);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;

  void await_slots(const Placer& placer);
  /// Stages the files, and runs the ranks until all have succeeded.
  void run(const InputPlan& inputs);
  /// After run(): ends whatever the ranks have left running, and takes the last output.
  void halt();
  /// After a failure: sends SIGTERM, and kills the ranks after their grace or once `is_hurried`. It
  /// does without the tasks that are lost, and throws no Failure.
  void stop(FunctionRef<bool()> is_hurried);
  /// After either: brings the ranks' files into the stage's result, from all tasks that are left.
  Gathered gather(const Storage& storage, bool has_succeeded);
  /// What the meters of the tasks that have halted measured; null if none did.
  Json profile() const;
  /// Once the tasks have ended, removes those of their folders that this host can see.
  void remove_task_folders() const;

  bool has_started() const { return has_started_; }
  /// Whether a task has fallen silent, or all have gone, without a word.
  bool has_lost_host() const { return has_lost_host_; }
  /// Why gather() had to do without a task.
  Failure loss() const;

 private:
  void receive(unsigned task, const Message& message);
  void echo(const LogEntry& entry);
  void rank_changed(const RankRecord& rank);
  void rank_ended(const RankRecord& rank, const std::string& own_message);
  void mpi_ended(unsigned task, int status);
  std::string name_of_task(unsigned task) const;
  void fail(Failure failure);
  void check_health();
  void await(FunctionRef<bool()> done);
  std::map<unsigned, Message>& await_answers(const std::string& kind, std::size_t count);
  std::size_t answers_of(const std::string& kind) const;
  void send(unsigned task, const Message& message) { slots_.send({{task, message}}); }

  /// Sends `order` to the tasks that are left, and waits until each has answered or is lost.
  std::map<unsigned, Message>& ask_survivors(FunctionRef<Message(unsigned task)> order,
                                             const std::string& answer,
                                             FunctionRef<bool()> gives_up);
  void note_losses();

  void stage(const InputPlan& inputs);
  std::vector<InputPiece> mpi_to_ship() const;
  void order_daemon(const std::string& address, const std::string& command);
  void send_daemon_orders();
  void feed();
  void fed(std::size_t bytes);

  const Job& job_;
  EventLoop& loop_;
  Slots& slots_;
  Journal& journal_;
  InputSource& input_;

  std::map<std::string, std::map<unsigned, Message>> answers_;
  std::map<unsigned, double> last_heard_;
  std::vector<Hello> hellos_;
  RankLayout layout_;
  /// The first task of each host, by the host's address.
  std::map<std::string, unsigned> leaders_;
  std::string launcher_;
  /// The launcher asks for its daemons one by one, and their orders wait to be sent together.
  Orders daemon_orders_;
  std::size_t daemons_ = 0;
  bool has_started_ = false;
  /// The answer that ask_survivors() waits for.
  std::optional<std::string> awaited_;
  std::set<unsigned> lost_tasks_;
  bool has_lost_host_ = false;
  EventLoop::Watch beating_;
  std::optional<Failure> failure_;

  std::vector<Tail> tails_;
  Tail launcher_talk_;
  unsigned succeeded_ = 0;
  std::vector<bool> has_joined_;
  /// The first rank that ended well without ever calling MPI_Init.
  std::optional<unsigned> absent_rank_;
  bool launcher_has_ended_ = false;
  EventLoop::Watch blame_timer_;

  /// The size of the block of input that rank 0 has been sent and has not read yet.
  std::size_t offered_bytes_ = 0;
  bool wants_input_ = false;
};

}  // namespace oarlock::launch
