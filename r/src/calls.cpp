// R reports errors by long jumps, so each is raised only after C++ has unwound its own frames.
#include "calls.hpp"

#include <unistd.h>

#include <atomic>
#include <mutex>

#include "arrays/vector.hpp"

// Of R_ext/GraphicsDevice.h, which needs the whole graphics engine's headers.
extern "C" int R_interrupts_pending;
extern "C" Rboolean R_interrupts_suspended;

namespace oarlock::r {
namespace {

thread_local bool is_in_r = false;

void destroy_held(SEXP pointer) {
  delete static_cast<Held*>(R_ExternalPtrAddr(pointer));
  R_ClearExternalPtr(pointer);
}

cpp11::sexp release(SEXP pointer) {
  destroy_held(pointer);
  return {};
}

/// False for a pointer that has been serialised.
cpp11::sexp is_held(SEXP pointer) {
  return cpp11::as_sexp(R_ExternalPtrAddr(pointer) != nullptr);
}

bool shows_bars() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && kind != nullptr && std::string_view(kind) != "dumb";
}

}  // namespace

bool is_interrupted() {
  return std::atomic_ref(R_interrupts_pending).load(std::memory_order_relaxed) != 0 &&
         R_interrupts_suspended == FALSE;
}

bool may_call_r() {
  return is_in_r;
}

OutsideR::OutsideR() : could_(std::exchange(is_in_r, false)) {}

OutsideR::~OutsideR() {
  is_in_r = could_;
}

void guarded(FunctionRef<void()> work) {
  // A loop's body has asked for an element, and the loop carries the exception.
  if (!is_in_r) return work();
  static std::string message;
  const char* kind = "oarlock_error";
  SEXP jump = nullptr;
  try {
    return work();
  } catch (const cpp11::unwind_exception& unwinding) {
    jump = unwinding.token;
  } catch (const InputError& error) {
    message = error.what();
    kind = "oarlock_input_error";
  } catch (const std::exception& error) {
    message = error.what();
  }
  if (jump != nullptr) R_ContinueUnwind(jump);
  // Whatever has failed after Ctrl-C, such as the child that reads a file, that is the cause.
  R_CheckUserInterrupt();
  SEXP text = PROTECT(Rf_ScalarString(Rf_mkCharCE(message.c_str(), CE_UTF8)));
  SEXP call = PROTECT(Rf_lang3(Rf_install("fail"), text, PROTECT(Rf_mkString(kind))));
  Rf_eval(call, R_FindNamespace(PROTECT(Rf_mkString("oarlock"))));
}

cpp11::function own_function(const char* name) {
  return cpp11::package("oarlock")[name];
}

void run_heard(bool is_quiet, FunctionRef<void(const Console::Listener&)> work) {
  std::mutex mutex;
  std::vector<std::string> notes;
  Console::Listener listener{.is_terminal = !is_quiet && shows_bars(), .poll = poll_interrupt};
  if (!is_quiet) {
    listener.sink = [&](std::string_view text) {
      const std::scoped_lock lock(mutex);
      // A progress bar, or the code that erases it, goes straight to the terminal.
      const std::size_t bar = !text.ends_with('\n')    ? text.size()
                              : text.starts_with('\r') ? text.find('K') + 1
                                                       : 0;
      std::ignore = write(STDERR_FILENO, text.data(), bar);
      if (bar < text.size()) notes.emplace_back(text.substr(bar, text.size() - bar - 1));
    };
  }
  std::exception_ptr failure;
  try {
    work(listener);
  } catch (const Error&) {
    failure = std::current_exception();
  }
  for (const std::string& note : notes) {
    cpp11::package("base")["message"](note);
  }
  if (failure) std::rethrow_exception(failure);
}

std::vector<std::string> bytes_in(SEXP texts) {
  std::vector<std::string> all;
  for (const cpp11::r_string& text : cpp11::strings(texts)) {
    all.emplace_back(CHAR(static_cast<SEXP>(text)));
  }
  return all;
}

std::string text_in(SEXP text) {
  return bytes_in(text).at(0);
}

cpp11::sexp native_texts(const std::vector<std::string>& texts) {
  cpp11::writable::strings all(std::ssize(texts));
  for (R_xlen_t at = 0; at < all.size(); ++at) {
    SET_STRING_ELT(all.data(), at, cpp11::safe[Rf_mkChar](texts[at].c_str()));
  }
  return all.data();
}

driver::Keywords keywords_in(SEXP flags) {
  driver::Keywords::Given given;
  SEXP names = Rf_getAttrib(flags, R_NamesSymbol);
  for (std::string& value : bytes_in(flags)) {
    given.emplace_back(CHAR(STRING_ELT(names, std::ssize(given))), std::move(value));
  }
  return driver::Keywords(std::move(given));
}

cpp11::sexp to_r(const Json& json) {
  const auto list_of = [](const auto& items, const auto& value_of) {
    cpp11::sexp list = cpp11::safe[Rf_allocVector](VECSXP, std::ssize(items));
    for (R_xlen_t at = 0; at < std::ssize(items); ++at) {
      SET_VECTOR_ELT(list, at, to_r(value_of(items[at])));
    }
    return list;
  };
  return json.visit([&]<class T>(const T& value) -> cpp11::sexp {
    if constexpr (std::is_same_v<T, Json::List>) {
      return list_of(value, std::identity());
    } else if constexpr (std::is_same_v<T, Json::Object>) {
      std::vector<std::string> names;
      std::ranges::transform(value, std::back_inserter(names), &T::value_type::first);
      cpp11::sexp list = list_of(value, std::mem_fn(&T::value_type::second));
      list.names() = names;
      return list;
    } else if constexpr (std::is_same_v<T, std::monostate>) {
      return {};
    } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string>) {
      return cpp11::as_sexp(value);
    } else {
      return cpp11::as_sexp(static_cast<double>(value));
    }
  });
}

cpp11::sexp hold(std::unique_ptr<Held> held) {
  cpp11::sexp pointer = cpp11::safe[R_MakeExternalPtr](nullptr, R_NilValue, R_NilValue);
  cpp11::safe[R_RegisterCFinalizerEx](pointer, destroy_held, TRUE);
  R_SetExternalPtrAddr(pointer, held.release());
  return pointer;
}

}  // namespace oarlock::r

extern "C" [[gnu::visibility("default")]] void R_init_oarlock(DllInfo* library) {
  using namespace oarlock::r;
  is_in_r = true;
  Routines routines{routine<release>("release"), routine<is_held>("is_held")};
  add_array_routines(routines);
  add_command_routines(routines);
  add_graph_routines(routines);
  add_loop_routines(routines);
  routines.emplace_back();
  R_registerRoutines(library, nullptr, routines.data(), nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
  define_vector_classes(library);
}
