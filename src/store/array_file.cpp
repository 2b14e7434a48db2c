// Opens an array's descriptors and checks its headers.
#include "store/array_file.hpp"

#include <sys/stat.h>

#include "base/units.hpp"
#include "store/checksum.hpp"

namespace oarlock::store {
namespace {

/// A second descriptor for `file`, with O_DIRECT; closed if the file system refuses.
File reopen_direct(const File& file) {
  File direct(open(file.name().c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC), file.name());
  struct stat first{};
  struct stat second{};
  const bool same_file = direct && fstat(file.descriptor(), &first) == 0 &&
                         fstat(direct.descriptor(), &second) == 0 &&
                         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
  return same_file ? std::move(direct) : File();
}

}  // namespace

ArrayFile::ArrayFile(const std::filesystem::path& path, bool writable,
                     const std::filesystem::path& checksums)
    : file_(File::open(path, writable ? O_RDWR : O_RDONLY)), writable_(writable) {
  // The store does its own reading ahead.
  posix_fadvise(file_.descriptor(), 0, 0, POSIX_FADV_RANDOM);
  header_ = formats::read_npy_header(file_);
  // Writes are of single bytes, so they go through the page cache, and open(2) warns against
  // mixing that with direct reads.
  if (!writable) direct_ = reopen_direct(file_);
  if (checksums.empty()) return;

  checksums_ = File::open(checksums);
  const formats::NpyHeader table = formats::read_npy_header(checksums_);
  if (header_.data_offset != checksum_block_bytes || table.type != "u4" ||
      table.elements != checksum_count()) {
    throw_input_error("{} does not match {}", checksums_.name(), file_.name());
  }
  checksums_offset_ = table.data_offset;
}

int ArrayFile::read_descriptor() const {
  const bool direct = direct_ && !direct_refused_.load(std::memory_order_relaxed);
  return direct ? direct_.descriptor() : file_.descriptor();
}

std::uint64_t ArrayFile::checksum_count() const {
  return divide_up(end_offset() - header_.data_offset, checksum_block_bytes);
}

void ArrayFile::read_checksums(std::uint64_t first_block, std::span<std::uint32_t> into) const {
  checksums_.read_at(checksums_offset_ + first_block * sizeof(std::uint32_t),
                     std::as_writable_bytes(into));
}

}  // namespace oarlock::store
