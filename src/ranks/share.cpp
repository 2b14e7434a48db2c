// Shares an array through a memory file of the host's first rank, which the others open in /proc.
//
// Such a file has no name to leave behind after a kill, and does not count against /dev/shm, which
// containers keep small. Unlike an MPI window, it is freed without the other ranks.
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/files/file.hpp"
#include "oarlock/world.hpp"
#include "ranks/checks.hpp"
#include "ranks/fail_together.hpp"
#include "ranks/session.hpp"

namespace oarlock {
namespace {

struct Offer {
  pid_t process = 0;
  int descriptor = -1;
  dev_t device = 0;
  ino_t inode = 0;
};

std::shared_ptr<void> map_file(const File& file, std::size_t bytes, int protection) {
  void* memory = mmap(nullptr, bytes, protection, MAP_SHARED, file.descriptor(), 0);
  if (memory == MAP_FAILED) throw_system_error("map", file.name());
  return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

File make_filled_file(std::size_t bytes, const std::function<void(void*)>& fill) {
  File file(memfd_create("oarlock-shared", MFD_CLOEXEC),
            fmt::format("a shared array of {} bytes", bytes));
  if (!file) throw_system_error("create", file.name());
  file.resize(bytes);
  fill(map_file(file, bytes, PROT_READ | PROT_WRITE).get());
  return file;
}

Offer offer_of(const File& file) {
  struct stat status{};
  if (!file || fstat(file.descriptor(), &status) != 0) return {};
  return {getpid(), file.descriptor(), status.st_dev, status.st_ino};
}

/// No file if the other rank is out of reach, as in a container with process numbers of its own.
File open_offer(const Offer& offer) {
  const std::string path = fmt::format("/proc/{}/fd/{}", offer.process, offer.descriptor);
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || status.st_dev != offer.device ||
      status.st_ino != offer.inode) {
    return {};
  }
  return {open(path.c_str(), O_RDONLY | O_CLOEXEC), "a shared array"};
}

}  // namespace

std::shared_ptr<const void> World::share_bytes(std::size_t count, std::size_t item_bytes,
                                               detail::NumberType type,
                                               const std::function<void(void*)>& fill) {
  std::size_t bytes = 0;
  session_->check_together([&] { bytes = ranks::checked_product("share", count, item_bytes); });
  session_->take_turn(
      [&] { session_->run({.kind = ranks::CollectiveCall::share, .type = type, .bytes = bytes}); });
  if (bytes == 0) return nullptr;

  const unsigned first = session_->place().first_on_host;
  File file;
  ranks::fail_together(*this, [&] {
    if (rank_ == first) file = make_filled_file(bytes, fill);
  });
  const Offer offer = all_gather(offer_of(file))[first];
  std::shared_ptr<const void> memory;
  // This also keeps the first rank's descriptor open until all have theirs.
  ranks::fail_together(*this, [&] {
    if (!file) file = open_offer(offer);
    if (!file) file = make_filled_file(bytes, fill);
    memory = map_file(file, bytes, PROT_READ);
  });
  return memory;
}

}  // namespace oarlock
