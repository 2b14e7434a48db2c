// The ranks agree on the first that failed, which tells them why.
#include "ranks/fail_together.hpp"

#include <exception>

#include "base/error.hpp"

namespace oarlock::ranks {

void fail_together(World& world, FunctionRef<void()> work) {
  std::exception_ptr failure;
  std::string cause = "an exception";
  bool is_bad_input = false;
  try {
    work();
  } catch (const std::exception& error) {
    failure = std::current_exception();
    cause = error.what();
    is_bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
  } catch (...) {
    failure = std::current_exception();
  }
  const unsigned first = world.all_reduce(failure ? world.rank() : world.size(), Reduction::min);
  if (first == world.size()) return;
  world.broadcast(cause, first);
  world.broadcast(is_bad_input, first);
  if (failure) std::rethrow_exception(failure);
  if (is_bad_input) throw_input_error("rank {} failed: {}", first, cause);
  throw_error("rank {} failed: {}", first, cause);
}

}  // namespace oarlock::ranks
