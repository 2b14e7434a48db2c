// Python's signal handlers run on its main thread alone, so that thread waits while another works.
#include <chrono>
#include <condition_variable>
#include <thread>

#include "bindings.hpp"

namespace oarlock::python {
namespace {

using namespace std::chrono_literals;

/// What the caller and the working thread share.
struct CallState {
  std::mutex mutex;
  std::condition_variable changed;
  std::string notes;
  bool has_ended = false;
  std::exception_ptr failure;
  std::atomic<bool> is_interrupted = false;

  /// Takes the notes so far, and says whether the call has ended.
  bool wait(std::chrono::milliseconds most, std::string& text) {
    const GilRelease no_gil;
    std::unique_lock lock(mutex);
    changed.wait_for(lock, most, [&] { return has_ended; });
    text = std::exchange(notes, {});
    return has_ended;
  }
};

nb::object standard_error() {
  return nb::module_::import_("sys").attr("stderr");
}

bool shows_bars() {
  const nb::object stream = standard_error();
  const char* const kind = std::getenv("TERM");
  return kind != nullptr && std::string_view(kind) != "dumb" && nb::hasattr(stream, "isatty") &&
         nb::bool_(stream.attr("isatty")());
}

void show(const std::string& text) {
  if (text.empty() || standard_error().is_none()) return;
  standard_error().attr("write")(
      nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace")));
  standard_error().attr("flush")();
}

}  // namespace

void run_interruptibly(Call call, bool is_quiet) {
  const auto state = std::make_shared<CallState>();
  Console::Listener listener{.poll = [state] {
    if (state->is_interrupted) throw Error("interrupted");
  }};
  if (!is_quiet) {
    listener.sink = [state](std::string_view text) {
      const std::scoped_lock lock(state->mutex);
      state->notes += text;
    };
    listener.is_terminal = shows_bars();
  }
  std::thread([state, listener, call = std::move(call)]() mutable {
    try {
      std::exchange(call, nullptr)(listener);
    } catch (...) {
      state->failure = std::current_exception();
    }
    const std::scoped_lock lock(state->mutex);
    state->has_ended = true;
    state->changed.notify_one();
  }).detach();

  std::string text;
  try {
    for (bool has_ended = false; !has_ended;) {
      has_ended = state->wait(30ms, text);
      show(text);
      // Ctrl-C in a terminal also ends the child that reads a file, which is then not the cause.
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (Canceller::attached && *Canceller::attached) throw Error("interrupted");
    }
  } catch (...) {
    state->is_interrupted = true;
    // Mostly it has removed its files by then. One that waits for a lock or a pipe does so later.
    state->wait(300ms, text);
    show(text);
    throw;
  }
  if (state->failure) std::rethrow_exception(state->failure);
}

}  // namespace oarlock::python
