// The entries of the queues, laid out as in the NVM Express base specification.
#pragma once

#include <cstdint>

namespace oarlock::detail::gpu {

inline constexpr unsigned block_shift = 9;

enum class Opcode : std::uint8_t { write = 1, read = 2 };

/// The type of the status code, and the code.
enum class Status : std::uint16_t {
  success = 0x000,
  invalid_opcode = 0x001,
  invalid_field = 0x002,
  invalid_namespace = 0x00b,
  out_of_range = 0x080,
  write_fault = 0x280,
  read_error = 0x281,
};

struct alignas(64) Command {
  Opcode opcode;
  /// The data pointer is one block of a scatter-gather list, which may be of any length.
  std::uint8_t flags = 0x40;
  std::uint16_t id;
  /// The namespace.
  std::uint32_t array;
  std::uint64_t reserved;
  std::uint64_t metadata;
  std::uint64_t address;
  std::uint32_t bytes;
  std::uint32_t descriptor_type;
  std::uint64_t first_block;
  std::uint16_t blocks_less_one;
  std::uint16_t control;
  std::uint32_t hints[3];
};
static_assert(sizeof(Command) == 64);

/// The second half of a completion, which is written and read as one word.
struct Verdict {
  /// How far the consumer has taken commands.
  std::uint16_t submission_head;
  std::uint16_t queue;
  std::uint16_t id;
  /// The lowest bit is the phase: 1 on the first lap of the ring, 0 on the second, and so on.
  std::uint16_t status_and_phase;
};

struct alignas(16) Completion {
  std::uint64_t result;
  std::uint64_t verdict;
};
static_assert(sizeof(Completion) == 16 && sizeof(Verdict) == 8);

/// Places in the rings. The GPU writes them.
struct Doorbells {
  alignas(64) std::uint32_t submission_tail;
  alignas(64) std::uint32_t completion_head;
};

}  // namespace oarlock::detail::gpu
