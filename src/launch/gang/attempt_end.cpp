// How an attempt ends: its ranks are stopped, and their files gathered from the tasks that are
// left.
#include <algorithm>

#include "base/json/json_fields.hpp"
#include "launch/channel/relay.hpp"
#include "launch/files/outputs/outputs.hpp"
#include "launch/gang/attempt.hpp"

namespace oarlock::launch {
namespace {

constexpr auto never_gives_up = [] { return false; };

void add_problem(Gathered& gathered, const std::string& host, const Message& error) {
  std::string& text = gathered.problems ? * gathered.problems += '\n' : gathered.problems.emplace();
  text += fmt::format("on {}: {}", host, with_remedy(error.at(1)));
}

}  // namespace

void Attempt::note_losses() {
  // A back end does not say which task it has lost, but then a short silence is proof enough.
  const double patience =
      slots_.loss() ? std::min(job_.silence_seconds, 3 * heartbeat_seconds) : job_.silence_seconds;
  for (const auto& [task, heard] : last_heard_) {
    if (slots_.is_open() && loop_.now() - heard < patience) continue;
    has_lost_host_ |= lost_tasks_.insert(task).second;
  }
}

std::map<unsigned, Message>& Attempt::ask_survivors(FunctionRef<Message(unsigned)> order,
                                                    const std::string& answer,
                                                    FunctionRef<bool()> gives_up) {
  awaited_ = answer;
  std::map<unsigned, Message>& answers = answers_[answer];
  note_losses();
  Orders orders;
  for (unsigned task = 0; task < job_.tasks(); ++task) {
    if (!lost_tasks_.contains(task) && !answers.contains(task)) orders.emplace(task, order(task));
  }
  slots_.send(orders);
  const auto checking = loop_.every(0.25, [this] { note_losses(); });
  // No task before this one is waited for, so each turn of the loop goes on from it.
  unsigned next = 0;
  loop_.run_until([&] {
    while (answers.contains(next) || lost_tasks_.contains(next))
      ++next;
    return next >= job_.tasks() || gives_up();
  });
  return answers;
}

void Attempt::halt() {
  wants_input_ = false;
  slots_.broadcast({"halt"});
  await_answers("halted", job_.tasks());
}

void Attempt::stop(FunctionRef<bool()> is_hurried) {
  wants_input_ = false;
  if (!has_started_) {
    note_losses();
    return;
  }
  beating_ = loop_.every(heartbeat_seconds / 2, [this] {
    if (slots_.is_open()) slots_.broadcast({"beat"});
  });
  ask_survivors([](unsigned) { return Message{"terminate"}; }, "terminated", is_hurried);
  ask_survivors([](unsigned) { return Message{"halt"}; }, "halted", never_gives_up);
}

Gathered Attempt::gather(const Storage& storage, bool has_succeeded) {
  // A lost task's ranks may still be writing in the stage.
  const bool stops_first = job_.staging.works_in_stage && !lost_tasks_.empty();
  if (stops_first) slots_.stop();
  std::map<unsigned, Message> listed;
  if (!stops_first)
    listed = ask_survivors([](unsigned) { return Message{"list"}; }, "listed", never_gives_up);

  std::map<unsigned, std::vector<WrittenFiles>> by_task;
  std::vector<WrittenFiles*> listings;
  for (const auto& [task, answer] : listed) {
    if (answer[0] == "error") continue;
    for (WrittenFiles& listing : by_task[task] = unpack<std::vector<WrittenFiles>>(answer.at(1))) {
      // The tasks of oarlock.spark turn these into the result's rows.
      if (has_succeeded && job_.staging.is_per_task && listing.kind == FolderKind::output)
        listing.pieces.clear();
      listings.push_back(&listing);
    }
  }
  std::vector<std::filesystem::path> scratch;
  scratch.reserve(hellos_.size());
  for (const Hello& hello : hellos_)
    scratch.emplace_back(hello.folders.scratch);
  Gathered gathered = gather_in_stage(job_, storage, has_succeeded, listings, std::move(scratch));
  const bool stores = gathered.files > 0 || (has_succeeded && job_.staging.output);
  if (stores && !job_.staging.works_in_stage) create_stage(job_, storage);

  const auto store = [&](unsigned task) {
    return Message{"store", pack(stores ? pieces_of(by_task[task]) : std::vector<InputPiece>())};
  };
  if (!stops_first) {
    // A task that could not list its files is asked for nothing, and so rescues them.
    for (const auto& [task, answer] : listed) {
      if (answer[0] == "error") answers_["stored"][task] = answer;
    }
    for (const auto& [task, answer] : ask_survivors(store, "stored", never_gives_up)) {
      if (answer[0] != "error") continue;
      add_problem(gathered, name_of_task(task), answer);
      gathered.has_stranded_files = true;
    }
  }
  gathered.is_complete = lost_tasks_.empty() || job_.staging.works_in_stage;
  gathered.has_stranded_files |= !gathered.is_complete;
  return gathered;
}

void Attempt::remove_task_folders() const {
  for (const Hello& hello : hellos_) {
    rescue(hello.folders.scratch);
    remove_tree(hello.folders.session);
    remove_tree(hello.folders.scratch);
  }
}

}  // namespace oarlock::launch
