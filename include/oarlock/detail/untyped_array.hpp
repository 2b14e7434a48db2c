// The compiled part of Array<T>. Nothing in oarlock::detail is public API.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "oarlock/cache.hpp"

namespace oarlock::detail {

/// NumPy's name for `T`.
template <class T>
std::string numpy_type() {
  const char kind = std::is_same_v<T, bool>       ? 'b'
                    : std::is_floating_point_v<T> ? 'f'
                    : std::is_signed_v<T>         ? 'i'
                                                  : 'u';
  return kind + std::to_string(sizeof(T));
}

class UntypedArray {
 public:
  UntypedArray(const std::filesystem::path& path, const std::string& type, const Cache& cache,
               bool writable);
  static void create_file(const std::filesystem::path& path, const std::string& type,
                          const std::vector<std::uint64_t>& shape);

  std::uint64_t size() const;
  const std::vector<std::uint64_t>& shape() const;
  std::uint64_t row_size() const;

  void read(std::uint64_t first, std::span<std::byte> into) const;
  void write(std::uint64_t first, std::span<const std::byte> values) const;
  void gather(std::span<const std::uint64_t> rows, std::span<std::byte> into) const;
  void prefetch(std::span<const std::uint64_t> rows) const;
  void scan(std::uint64_t first, std::uint64_t last,
            const std::function<void(std::span<const std::byte>)>& visit) const;
  void flush() const;

 private:
  friend class UntypedCursor;
  class State;
  std::shared_ptr<State> state_;
};

class UntypedCursor {
 public:
  explicit UntypedCursor(const UntypedArray& array);
  ~UntypedCursor();
  UntypedCursor(const UntypedCursor&) = delete;
  UntypedCursor& operator=(const UntypedCursor&) = delete;

  /// The bytes of an element, which may be unaligned. Valid until the next call.
  const std::byte* find(std::uint64_t index, std::size_t element_bytes) {
    ++uses_;
    if (index - first_ < count_ && *forks_ == forks_when_pinned_) {
      return data_ + (index - first_) * element_bytes;
    }
    return move_to(index);
  }

 private:
  const std::byte* move_to(std::uint64_t index);
  void let_go();

  UntypedArray array_;
  const std::uint64_t* forks_;
  std::uint64_t forks_when_pinned_ = 0;
  /// The whole elements in the pinned line.
  const std::byte* data_ = nullptr;
  std::uint64_t first_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t uses_ = 0;
  std::uint32_t slot_ = 0;
  /// Holds an element that has no pinned line.
  std::byte copy_[16] = {};
};

}  // namespace oarlock::detail
