// A program for tests to start as ranks. `rank_program SCENARIO ARGS...` plays one rank's part and
// checks what it receives against what it works out alone. With `-n N` first, it starts N of
// itself.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <map>
#include <random>
#include <vector>

#include "base/console.hpp"
#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "base/units.hpp"
#include "launch/submit.hpp"
#include "machine/fields.hpp"
#include "machine/system.hpp"
#include "ranks/world.hpp"

namespace oarlock {
namespace {

using ranks::Reduction;
using ranks::World;
using Arguments = std::vector<std::string>;

void require(bool holds, std::string_view what) {
  if (!holds) throw_error("wrong result of {}", what);
}

std::vector<std::uint64_t> numbers_of(unsigned seed, std::size_t count) {
  std::vector<std::uint64_t> numbers(count);
  std::ranges::generate(numbers, std::mt19937_64(seed));
  return numbers;
}

/// Magnitudes far apart, so that a sum depends on its order.
std::vector<double> reals_of(unsigned seed, std::size_t count) {
  std::vector<double> reals;
  for (const std::uint64_t number : numbers_of(seed, count)) {
    reals.push_back(std::ldexp(static_cast<double>(number), -static_cast<int>(number % 60)));
  }
  return reals;
}

template <class Make>
auto reduce_alone(const World& world, std::size_t count, Reduction reduction, const Make& make) {
  auto result = make(0, count);
  for (unsigned rank = 1; rank < world.size(); ++rank) {
    std::ranges::transform(result, make(rank, count), result.begin(), [&](auto left, auto right) {
      if (reduction == Reduction::sum) return left + right;
      return reduction == Reduction::min ? std::min(left, right) : std::max(left, right);
    });
  }
  return result;
}

void check_reduction(World& world, std::size_t count, Reduction reduction) {
  auto numbers = numbers_of(world.rank(), count);
  world.all_reduce(numbers, reduction);
  require(numbers == reduce_alone(world, count, reduction, numbers_of), "reducing integers");

  auto reals = reals_of(world.rank(), count);
  world.all_reduce(reals, reduction);
  const auto near = [](double left, double right) {
    return std::abs(left - right) <= right * 1e-12;
  };
  require(std::ranges::equal(reals, reduce_alone(world, count, reduction, reals_of), near),
          "reducing doubles");
  auto last_ranks = reals;
  world.broadcast(std::as_writable_bytes(std::span(last_ranks)), world.size() - 1);
  require(reals == last_ranks, "agreeing on doubles");
}

/// Parts of random sizes, a third of them empty.
void check_gather(World& world, unsigned seed, std::uint64_t largest) {
  std::vector<std::uint64_t> bounds{0};
  for (const std::uint64_t number : numbers_of(seed, world.size())) {
    bounds.push_back(bounds.back() + (number % 3 == 0 ? 0 : number % largest * 8));
  }
  const auto expected = numbers_of(seed, bounds.back() / 8);
  std::vector<std::uint64_t> whole(expected.size());
  for (auto at = bounds[world.rank()] / 8; at < bounds[world.rank() + 1] / 8; ++at) {
    whole[at] = expected[at];
  }
  world.all_gather(std::as_writable_bytes(std::span(whole)), bounds);
  require(whole == expected, "gathering");
}

void check_messages(World& world, std::size_t count) {
  for (unsigned rank = 1; rank < world.size(); ++rank) {
    const auto sent = numbers_of(rank, count);
    if (world.rank() == rank) world.send(std::as_bytes(std::span(sent)), 0);
    if (world.rank() != 0) continue;
    std::vector<std::uint64_t> received(count);
    world.receive(std::as_writable_bytes(std::span(received)), rank);
    require(received == sent, "sending");
  }
}

void collectives(World& world, const Arguments&) {
  for (const std::size_t count : {0, 1, 7, 70'001}) {
    for (const Reduction reduction : {Reduction::sum, Reduction::min, Reduction::max}) {
      check_reduction(world, count, reduction);
    }
    check_messages(world, count);
  }
  for (unsigned seed = 0; seed < 20; ++seed) {
    check_gather(world, seed, seed % 2 == 0 ? 5 : 30'000);
  }
  fmt::print("{} of {}, {} here\n", world.rank(), world.size(), world.ranks_on_host());
}

/// Rank 0 touches only its marks, so only rank 1 needs the memory.
void huge(World& world, const Arguments&) {
  constexpr std::uint64_t size = 2 * gibibyte + 3;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED, "mapping");
  const std::span bytes(static_cast<std::byte*>(memory), size);
  const auto check = [&](std::byte mark, const auto& transfer) {
    const std::array<std::uint64_t, 5> places{0, gibibyte - 1, gibibyte, 2 * gibibyte, size - 1};
    for (const std::uint64_t place : places) {
      if (world.rank() == 0) bytes[place] = mark;
    }
    transfer();
    require(std::ranges::all_of(places, [&](auto place) { return bytes[place] == mark; }),
            "a huge transfer");
  };
  check(std::byte{1}, [&] { world.rank() == 0 ? world.send(bytes, 1) : world.receive(bytes, 0); });
  check(std::byte{2},
        [&] { world.all_gather(bytes, std::array<std::uint64_t, 3>{0, size, size}); });
}

/// Prints the time of many small reductions, and the peak resident size in KiB.
void measure(World& world, const Arguments&) {
  const Stopwatch stopwatch;
  for (int round = 0; round < 10'000; ++round) {
    double value = 1;
    world.all_reduce(std::span(&value, 1), Reduction::sum);
    require(value == world.size(), "counting");
  }
  const std::string status = machine::System().read("/proc/self/status");
  auto peak = machine::leading_number(machine::value_of(status, "VmHWM:")).value();
  world.all_reduce(std::span(&peak, 1), Reduction::max);
  if (world.rank() == 0) fmt::print("{} KiB, {:.3f} s\n", peak, stopwatch.seconds());
}

void echo(World& world, const Arguments& arguments) {
  if (world.rank() != 0) return;
  for (const std::string& argument : arguments) {
    fmt::print("[{}]", argument);
  }
  fmt::print(stderr, "a note\n");
}

void progress(World& world, const Arguments&) {
  Console console = Console::standard_error(world.rank() != 0);
  Progress bar(console, "working", 2);
  usleep(1'100'000);
  bar.advance();
}

/// The last rank ends as its argument says, while the others wait for it.
void fail(World& world, const Arguments& arguments) {
  const std::string& how = arguments.at(0);
  if (how == "all") throw_input_error("bad input");
  if (world.rank() + 1 == world.size()) {
    if (how == "error") throw_error("disk on fire");
    if (how == "exit") _exit(7);
    std::raise(SIGKILL);
  }
  std::byte never{};
  world.receive(std::span(&never, 1), world.size() - 1);
}

int run(const Arguments& words) {
  if (words.at(0) == "-n") {
    launch::Job job{.command = {machine::System::current().program}, .is_own_program = true};
    job.resources.ranks = static_cast<unsigned>(std::stoul(words.at(1)));
    job.command.insert(job.command.end(), words.begin() + 2, words.end());
    const launch::Record record = launch::submit(job, {.leaves_record = false});
    if (record.error) fmt::print(stderr, "{}\n", *record.error);
    return *record.exit_code;
  }
  const std::map<std::string, void (*)(World&, const Arguments&)> scenarios{
      {"collectives", collectives},
      {"huge", huge},
      {"measure", measure},
      {"echo", echo},
      {"fail", fail},
      {"progress", progress}};
  const auto world = ranks::launched_as_rank() ? ranks::join() : ranks::single_rank();
  scenarios.at(words[0])(*world, {words.begin() + 1, words.end()});
  world->finish();
  return 0;
}

}  // namespace
}  // namespace oarlock

int main(int argc, char** argv) {
  const auto fail = [](const char* message, int code) {
    if (!oarlock::launch::report_rank_failure(message)) std::fprintf(stderr, "%s\n", message);
    return code;
  };
  try {
    return oarlock::run({argv + 1, argv + argc});
  } catch (const oarlock::InputError& error) {
    return fail(error.what(), 2);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}
