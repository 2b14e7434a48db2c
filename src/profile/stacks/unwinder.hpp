// Unwinds copies of stacks and names their functions, through libdw, which is loaded at run time.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "profile/stacks/stack_tally.hpp"

namespace oarlock::profile {

/// Each file of code has one place in a made-up address space that all processes share, so it is
/// read once however many ranks and workers map it. The results are in that space.
class Unwinder {
 public:
  /// A process's executable mapping.
  struct Code {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t file_offset = 0;
    std::uint64_t inode = 0;
    std::string path;
    /// Where `start` is in the shared space, once that has been looked up; or 0 if nowhere.
    std::optional<std::uint64_t> placed;
  };

  /// x86-64's, in DWARF's order, which ends with the instruction pointer.
  using Registers = std::array<std::uint64_t, 17>;

  struct Frame {
    /// Both last as long as the unwinder.
    std::string_view function;
    std::string_view library;
    std::uint64_t address = 0;
  };

  /// Throws Error without libdw.
  Unwinder();
  ~Unwinder();

  /// From the innermost function out, and never empty. `stack` starts at the stack pointer, and
  /// `code` is in the order in which it was mapped.
  std::vector<Frame> unwind(std::vector<Code>& code, const Registers& registers,
                            std::span<const std::byte> stack);

  std::optional<SourceLine> line_at(std::uint64_t address) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace oarlock::profile
