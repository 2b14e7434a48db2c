// The child gets the socket as a descriptor of its own, so the standard streams stay the user's.
#include "formats/python/channel.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

namespace oarlock::formats {
namespace {

/// Empty unless this process is Python.
PythonHome& own_home() {
  static PythonHome home;
  return home;
}

/// This process's, or the one that the package's `oarlock` command names, or the build's, or any.
std::string choose_python() {
  if (!own_home().program.empty()) return own_home().program;
  if (const char* named = std::getenv("OARLOCK_PYTHON"); named != nullptr && *named != '\0') {
    return named;
  }
  return access(OARLOCK_BUILD_PYTHON, X_OK) == 0 ? OARLOCK_BUILD_PYTHON : "python3";
}

/// A build folder has the package beside its `bin`.
std::string own_packages() {
  if (!own_home().packages.empty()) return own_home().packages;
  std::error_code absent;
  return std::filesystem::read_symlink("/proc/self/exe", absent).parent_path().parent_path() /
         "python";
}

/// `-c` puts the user's folder first on the path, where a `numpy.py` of theirs must not be found.
constexpr const char* python_start = R"(
import json, os, sys
sys.path[:] = [sys.argv[1], *filter(None, sys.path)]
try:
    from oarlock._child import main
except ImportError as error:
    reply = json.dumps({"lacks": str(error)}).encode()
    os.write(int(sys.argv[2]), len(reply).to_bytes(8, "little") + reply)
else:
    main(int(sys.argv[2]), int(sys.argv[3]))
)";

[[noreturn]] void throw_no_package(const std::string& work, const std::string& cause) {
  throw_error(
      "{} takes Oarlock's Python package and pyarrow, which {} cannot load ({}); install the "
      "package or run ./dev build, or name its Python in OARLOCK_PYTHON",
      work, choose_python(), cause);
}

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

void use_own_python(PythonHome home) {
  own_home() = std::move(home);
}

std::string encode_path(const std::string& path) {
  std::string encoded;
  for (const unsigned char byte : path) {
    encoded +=
        byte >= 0x80 || byte == '%' ? fmt::format("%{:02X}", byte) : std::string(1, char(byte));
  }
  return encoded;
}

Channel::Channel(std::string work) : work_(std::move(work)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_system_error("start", "Python");
  }
  socket_ = File(ends[0], "the socket to Python");
  const File theirs(ends[1], "Python's socket");
  std::vector<std::string> words{
      choose_python(),         "-c", python_start, own_packages(), std::to_string(ends[1]),
      std::to_string(getpid())};
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Onto itself, this only keeps the descriptor open in the child.
  posix_spawn_file_actions_adddup2(&actions, ends[1], ends[1]);
  const int failure =
      posix_spawnp(&child_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw_no_package(work_, std::strerror(failure));
}

Channel::~Channel() {
  if (child_ == 0) return;
  kill(child_, SIGKILL);
  wait_for(child_);
}

void Channel::throw_ended() {
  const int status = child_ != 0 ? wait_for(std::exchange(child_, 0)) : 0;
  if (!WIFSIGNALED(status)) throw_error("{} failed in Python", work_);
  throw_error("{} ended with signal {} ({})", work_, WTERMSIG(status), strsignal(WTERMSIG(status)));
}

void Channel::send_frame(std::span<const std::byte> bytes) {
  const std::uint64_t length = bytes.size();
  for (std::span<const std::byte> rest :
       std::array<std::span<const std::byte>, 2>{std::as_bytes(std::span(&length, 1)), bytes}) {
    while (!rest.empty()) {
      const ssize_t sent = ::send(socket_.descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent >= 0) {
        rest = rest.subspan(static_cast<std::size_t>(sent));
      } else if (errno != EINTR) {
        // The other side says why before it goes.
        receive();
        throw_ended();
      }
    }
  }
}

template <class Container>
void Channel::receive_frame(Container& into) {
  const auto fill = [&](std::span<std::byte> rest) {
    while (!rest.empty()) {
      const ssize_t got = recv(socket_.descriptor(), rest.data(), rest.size(), MSG_WAITALL);
      if (got == 0 || (got < 0 && errno != EINTR)) throw_ended();
      rest = rest.subspan(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    }
  };
  std::uint64_t length = 0;
  fill(std::as_writable_bytes(std::span(&length, 1)));
  into.resize(length / sizeof into[0]);
  fill(std::as_writable_bytes(std::span(into)));
}

void Channel::send(const Json& message) {
  send_frame(bytes_of(message.dump()));
}

void Channel::send(const Column& column) {
  send_frame(std::as_bytes(std::span(column.values)));
  send_frame(bytes_of(column.bytes));
  send_frame(std::as_bytes(std::span(column.nulls)));
}

Json Channel::receive() {
  std::string text;
  receive_frame(text);
  Json message = Json::parse(text);
  if (const Json* lack = message.find("lacks")) throw_no_package(work_, lack->as_string());
  const Json* const error = message.find("error");
  if (error == nullptr) return message;
  if (message.at("blames_input").as_bool()) throw InputError(error->as_string());
  throw Error(error->as_string());
}

void Channel::receive(Column& column, std::size_t rows) {
  receive_frame(column.values);
  receive_frame(column.bytes);
  receive_frame(column.nulls);
  const bool has_sound_bounds = !column.has_bytes() || column.values.empty() ||
                                (column.values[0] >= 0 && std::ranges::is_sorted(column.values) &&
                                 column.values.back() <= std::ssize(column.bytes));
  if (column.size() != rows || !has_sound_bounds) {
    throw_error("{} got a malformed column from Python; install matching versions", work_);
  }
}

}  // namespace oarlock::formats
