// A .npy file in which every element can be checked without a second copy.
#pragma once

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "support/files.hpp"

namespace oarlock::test {

inline std::uint64_t value_at(std::uint64_t index) {
  return (index + 1) * 0x9e37'79b9'7f4a'7c15;
}

/// `rows` x `columns` of u8, behind a header of exactly `header_bytes`.
inline std::filesystem::path write_numbered(const TemporaryFolder& folder, std::uint64_t rows,
                                            std::uint64_t columns = 1,
                                            std::size_t header_bytes = 4096,
                                            std::string_view name = "numbered.npy") {
  std::string text = "\x93NUMPY\x01";
  text += {0, static_cast<char>((header_bytes - 10) & 0xff),
           static_cast<char>((header_bytes - 10) >> 8)};
  text +=
      fmt::format("{{'descr': '<u8', 'fortran_order': False, 'shape': ({}, {}), }}", rows, columns);
  text.resize(header_bytes, ' ');
  text.back() = '\n';
  for (std::uint64_t index = 0; index < rows * columns; ++index) {
    const std::uint64_t value = value_at(index);
    text.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  return folder.write(name, text);
}

/// Calls `body(thread)` on that many threads at once.
template <class Body>
void on_threads(unsigned count, const Body& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (unsigned thread = 0; thread < count; ++thread) {
    threads.emplace_back(body, thread);
  }
}

/// Whether `check` returns true in a forked child.
template <class Check>
bool holds_in_child(const Check& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      _exit(check() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace oarlock::test
