// Messages and structs cross between processes whole, whatever their bytes and the talk between.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/json/json_fields.hpp"
#include "launch/channel/relay.hpp"
#include "launch/job.hpp"

namespace oarlock::launch {
namespace {

rc::Gen<std::string> any_bytes() {
  return rc::gen::container<std::string>(
      rc::gen::oneOf(rc::gen::arbitrary<char>(), rc::gen::element('\\', '\t', '\n', '\0', 'n')));
}

RC_GTEST_PROP(PeerLink, MessagesOfSeveralPeersSurviveBeingMergedWithTalk, ()) {
  std::map<std::string, std::vector<Message>> sent;
  std::vector<std::deque<std::string>> lines;
  EventLoop loop;
  for (const char* peer : {"0", "17"}) {
    auto [wire, to] = make_pipe();
    PeerLink sender(loop, File(), std::move(to));
    for (int count = 0; count < 3; ++count) {
      Message message = *rc::gen::nonEmpty(rc::gen::container<Message>(any_bytes()));
      message.back().append(*rc::gen::inRange(0, 3000), '\\');
      sender.send(peer, sent[peer].emplace_back(message));
    }
    std::istringstream text(*read_some(wire.descriptor()));
    lines.emplace_back();
    for (std::string line; std::getline(text, line);) {
      RC_ASSERT(line.size() < 1024U);
      lines.back().push_back(line + '\n');
    }
  }

  auto [from, wire] = make_pipe();
  for (; !lines.empty(); std::erase(lines, std::deque<std::string>())) {
    auto& next = lines[*rc::gen::inRange<std::size_t>(0, lines.size())];
    wire.write(bytes_of(*rc::gen::element<std::string>("", "srun: hello\n", "no end") + next[0]));
    next.pop_front();
  }
  wire = File();
  std::map<std::string, std::vector<Message>> received;
  PeerLink receiver(loop, std::move(from), File());
  receiver.on_message = [&](const std::string& peer, const Message& got) {
    received[peer].push_back(got);
  };
  loop.run_until([&] { return receiver.is_closed(); });
  RC_ASSERT(received == sent);
}

RC_GTEST_PROP(Pack, KeepsAnyBytesInAJob, ()) {
  const Job job{.command = *rc::gen::container<Message>(any_bytes()),
                .environment = {{*any_bytes(), *any_bytes()}},
                .resources = {.memory_bytes = *rc::gen::arbitrary<std::uint64_t>()}};
  const Job back = unpack<Job>(pack(job));
  RC_ASSERT(back.command == job.command);
  RC_ASSERT(back.environment == job.environment);
  RC_ASSERT(back.resources.memory_bytes.value() == job.resources.memory_bytes.value());
  RC_ASSERT(!back.resources.threads.has_value());
}

TEST(Gist, StartsAtTheFirstErrorAndSkipsStackFrames) {
  EXPECT_EQ(
      gist_of("1 INFO Client: error rate 0\nbanner\nException: no queue\n\tat a.b\nCaused by: x\n"),
      ":\n  Exception: no queue\n  Caused by: x");
}

}  // namespace
}  // namespace oarlock::launch
