// The coordinator's traffic and the launcher's command stay linear, for up to 10,000 simulated
// tasks.
#include <gmock/gmock.h>

#include <iostream>

#include "base/json/json_fields.hpp"
#include "base/text/text.hpp"
#include "launch/channel/link.hpp"
#include "launch/gang/attempt.hpp"
#include "launch/gang/mpirun.hpp"
#include "support/files.hpp"

namespace oarlock::launch {
namespace {

using machine::MpiFlavour;

/// Each host has a subnet of its own, as in a cloud.
machine::Interface interface_of(unsigned host) {
  const std::string address = fmt::format("10.0.{}.{}", host / 256, host % 256);
  return {address, address + "/32"};
}

struct Traffic {
  /// Summed over the tasks, each of which gets all of srun's input.
  std::uint64_t messages_down = 0;
  std::uint64_t bytes_down = 0;
  /// Of the orders that tasks have been given, by either way.
  std::uint64_t order_bytes = 0;
  std::uint64_t messages_up = 0;
  std::uint64_t bytes_up = 0;
};

/// Stands for srun and its tasks, which answer as real ones do but start nothing.
class SimulatedStep final : public Slots {
 public:
  SimulatedStep(EventLoop& loop, const std::filesystem::path& folder, unsigned tasks,
                unsigned per_host)
      : per_host_(per_host),
        writer_(folder, tasks, [this](auto& peer, auto& message) { pass_down(peer, message); }),
        ranks_(tasks),
        serving_(loop.every(0, [this] { serve(); })) {
    for (unsigned task = 0; task < tasks; ++task) {
      readers_.emplace_back(
          task, [this, task](const Message& message) { answer(task, message); },
          [this, task](const Message& order) { obey(task, order); });
    }
  }

  Traffic traffic;
  /// That task's rank fails, and the others run until they are stopped.
  std::optional<unsigned> failing_task;
  std::map<std::string, unsigned> orders_by_kind;

  void start(Receive receive) override { receive_ = std::move(receive); }
  void broadcast(const Message& message) override { pass_down(all_tasks, message); }
  void send(const Orders& orders) override { writer_.send(orders); }
  std::optional<Loss> loss() override { return std::nullopt; }
  bool is_open() override { return true; }
  void stop() override {}
  Message call_jvm(const Message&) override { return {}; }

 private:
  unsigned tasks() const { return static_cast<unsigned>(ranks_.size()); }

  void pass_down(const std::string& peer, const Message& message) {
    // How many beats there are depends on the clock.
    if (message[0] == "beat") return;
    traffic.messages_down += tasks();
    traffic.bytes_down += lines_of(peer, message).size() * tasks();
    down_.emplace_back(peer, message);
  }

  void serve() {
    for (; !down_.empty(); down_.pop_front()) {
      const auto& [peer, message] = down_.front();
      if (peer != all_tasks) {
        readers_[std::stoul(peer)].take(message);
        continue;
      }
      for (OrderReader& reader : readers_)
        reader.take(message);
    }
  }

  void answer(unsigned task, const Message& message) {
    ++traffic.messages_up;
    traffic.bytes_up += lines_of(std::to_string(task), message).size();
    if (!writer_.take_answer(task, message)) receive_(task, message);
  }

  Hello hello_of(unsigned task) const {
    const std::string name = fmt::format("node{}", task / per_host_);
    const std::string folder = fmt::format("/oarlock-{:016}", task);
    return {.host_name = name,
            .network = name,
            .interface = interface_of(task / per_host_),
            .launcher = "/usr/bin/mpirun",
            .folders = {"/var/tmp" + folder, "/dev/shm" + folder}};
  }

  void obey(unsigned task, const Message& order) {
    traffic.order_bytes += encode(order).size();
    const std::string& kind = order[0];
    ++orders_by_kind[kind];
    if (kind == "job") {
      answer(task, {"hello", pack(hello_of(task))});
    } else if (kind == "plan") {
      const auto plan = unpack<TaskPlan>(order[1]);
      ranks_[task] = plan.ranks.at(0).rank;
      answer(task, {"ready", pack(Staged{.program = plan.leader.scratch + "/program"})});
    } else if (kind == "launch") {
      for (unsigned first = per_host_; first < tasks(); first += per_host_)
        answer(task, {"daemon", interface_of(first / per_host_).address, std::string(600, 'x')});
      run_host(task);
    } else if (kind == "daemon") {
      run_host(task);
    } else if (kind == "release" && task == 0) {
      answer(task, {"mpi-exit", "0"});
    } else if (kind == "terminate") {
      answer(task, {"terminated"});
    } else if (kind == "halt") {
      answer(task, {"halted"});
    } else if (kind == "list") {
      const InputPiece file{.source = hello_of(task).folders.scratch, .name = std::to_string(task)};
      answer(task, {"listed", pack(std::vector{WrittenFiles{FolderKind::output, task, {file}}})});
    } else if (kind == "store") {
      answer(task, {"stored"});
    }
  }

  void run_host(unsigned leader) {
    for (unsigned task = leader; task < std::min(leader + per_host_, tasks()); ++task) {
      RankRecord rank{.rank = ranks_[task], .state = "running"};
      answer(task, {"state", pack(rank)});
      if (failing_task.value_or(task) != task) continue;
      rank.state = failing_task ? "failed" : "succeeded";
      rank.exit_code = failing_task ? 1 : 0;
      answer(task, {"exit", pack(rank), ""});
    }
  }

  unsigned per_host_;
  OrderWriter writer_;
  std::vector<OrderReader> readers_;
  std::vector<unsigned> ranks_;
  std::deque<std::pair<std::string, Message>> down_;
  Receive receive_;
  EventLoop::Watch serving_;
};

struct Shape {
  unsigned ranks = 0;
  unsigned per_host = 0;
  bool fails = false;
};

/// An Open MPI job whose ranks each get a part of an input, and leave a file on their host.
Traffic simulate(Shape shape, bool has_folder = true) {
  const test::TemporaryFolder folder;
  const Job job{.command = {"solver"},
                .on = "slurm",
                .resources = {.ranks = shape.ranks},
                .staging = {.output = folder / "out"},
                .silence_seconds = 1e9,
                .mpi = Mpi{MpiFlavour::openmpi}};
  InputPlan inputs;
  for (unsigned rank = 0; rank < shape.ranks; ++rank)
    inputs.fetched.own.push_back({{.source = "/data/in", .name = fmt::format("parts/{}", rank)}});

  EventLoop loop;
  SimulatedStep step(loop, has_folder ? folder / "orders" : "", shape.ranks, shape.per_host);
  if (shape.fails) step.failing_task = shape.ranks - 1;
  Journal journal(job, std::nullopt, std::nullopt);
  InputSource input;
  Attempt attempt(job, loop, step, journal, input);
  attempt.await_slots({});
  if (shape.fails) {
    EXPECT_THROW(attempt.run(inputs), Failure);
    attempt.stop([] { return false; });
  } else {
    attempt.run(inputs);
    attempt.halt();
  }
  EXPECT_EQ(attempt.gather(Storage([] {}, nullptr, false), !shape.fails).files, shape.ranks);
  for (const char* kind : {"job", "plan", "go", "halt", "list", "store"})
    EXPECT_EQ(step.orders_by_kind[kind], shape.ranks) << kind;
  if (has_folder) {
    EXPECT_TRUE(std::filesystem::is_empty(folder / "orders"));
  }

  const Traffic& traffic = step.traffic;
  std::cout << fmt::format(
      "{} ranks, {} on a host: down {} messages, {} bytes; orders {} bytes; up {} messages, {} "
      "bytes\n",
      shape.ranks, shape.per_host, traffic.messages_down, traffic.bytes_down, traffic.order_bytes,
      traffic.messages_up, traffic.bytes_up);
  return traffic;
}

void expect_constant_for_each_task(Shape shape) {
  const Traffic traffic = simulate(shape);
  EXPECT_LE(traffic.messages_down, 10U * shape.ranks);
  EXPECT_LE(traffic.bytes_down, 4000U * shape.ranks);
  EXPECT_LE(traffic.order_bytes, 5000U * shape.ranks);
  EXPECT_LE(traffic.messages_up, 13U * shape.ranks);
  EXPECT_LE(traffic.bytes_up, 3000U * shape.ranks);
}

TEST(Scale, EachTaskCostsTheSameHoweverManyThereAre) {
  for (const unsigned ranks : {100U, 1000U, 10'000U})
    expect_constant_for_each_task({ranks, 50});
}

TEST(Scale, EachTaskCostsTheSameHoweverTheyAreSpread) {
  for (const unsigned per_host : {1U, 1000U})
    expect_constant_for_each_task({1000, per_host});
}

TEST(Scale, AJobThatFailsCostsNoMore) {
  expect_constant_for_each_task({1000, 50, true});
}

TEST(Scale, WithoutASharedFolderEveryTaskGetsEveryOrder) {
  EXPECT_GT(simulate({1000, 50}, false).messages_down, 3'000'000U);
}

/// Rank `r` is on host `r % count`, or else each host has a block of ranks.
std::vector<Host> hosts_for(unsigned ranks, unsigned count, bool is_interleaved) {
  std::vector<Host> hosts(count);
  for (unsigned rank = 0; rank < ranks; ++rank)
    hosts[is_interleaved ? rank % count : rank / (ranks / count)].ranks.push_back(rank);
  for (unsigned host = 0; host < count; ++host)
    hosts[host].interface = interface_of(host);
  return hosts;
}

TEST(Scale, NoArgumentOrVariableOfTheLauncherListsTheHosts) {
  for (const Mpi& mpi :
       {Mpi{MpiFlavour::openmpi}, Mpi{MpiFlavour::openmpi, true}, Mpi{MpiFlavour::mpich}}) {
    for (const bool is_interleaved : {false, true}) {
      const Job job{.resources = {.ranks = 20'000}, .mpi = mpi};
      const std::vector<Host> hosts = hosts_for(20'000, 10'000, is_interleaved);
      EXPECT_LT(encode(mpirun_arguments(job, hosts, "/session")).size(), 500U);
      const auto settings = mpi_settings(job, hosts.size(), networks_between(hosts), "/session");
      EXPECT_LT(pack(settings).size(), 1000U);
      EXPECT_EQ(std::ranges::count(host_file_text(job, hosts), '\n'),
                is_interleaved ? 20'000 : 10'000);
    }
  }
}

TEST(Scale, SubnetsAreWidenedOnlyWhenManyAndNoFurtherThanNeeded) {
  EXPECT_EQ(networks_between(hosts_for(2, 2, false)), "10.0.0.0/32,10.0.0.1/32");
  std::vector<std::string> expected;
  for (unsigned first = 0; first < 256; first += 8)
    expected.push_back(fmt::format("10.0.0.{}/29", first));
  const std::string networks = networks_between(hosts_for(256, 256, false));
  EXPECT_THAT(split(networks, ','), testing::UnorderedElementsAreArray(expected));
}

TEST(Scale, OrdersKeepTheirSequenceWhenTheirFileCannotBeWrittenOrRead) {
  const test::TemporaryFolder folder;
  const std::vector<Message> sent{{"plan", std::string(2000, '\n')}, {"go", ""}, {"input", "\\"}};
  for (const auto& place : {folder / "orders", folder.write("file", "") / "orders"}) {
    std::deque<std::pair<std::string, Message>> link;
    OrderWriter writer(place, 2, [&](auto& peer, auto& order) { link.emplace_back(peer, order); });
    std::vector<std::vector<Message>> got(2);
    std::vector<OrderReader> readers;
    for (const unsigned task : {0U, 1U}) {
      readers.emplace_back(
          task, [&, task](const Message& answer) { writer.take_answer(task, answer); },
          [&, task](const Message& order) { got[task].push_back(order); });
    }
    writer.send({{0, sent[0]}, {0, sent[1]}, {1, sent[1]}});
    writer.send({{0, sent[0]}});
    writer.send({{0, sent[2]}});
    remove_tree(place / "0");
    for (; !link.empty(); link.pop_front()) {
      const auto& [peer, order] = link.front();
      for (const unsigned task : {0U, 1U}) {
        if (peer == all_tasks || peer == std::to_string(task)) readers[task].take(order);
      }
    }
    EXPECT_THAT(got[0], testing::ElementsAre(sent[0], sent[1], sent[0], sent[2]));
    EXPECT_THAT(got[1], testing::ElementsAre(sent[1]));
  }
}

}  // namespace
}  // namespace oarlock::launch
