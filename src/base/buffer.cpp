// Maps and unmaps anonymous memory.
#include "base/buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <new>

#include "base/error.hpp"
#include "base/units.hpp"

namespace oarlock {
namespace {

constexpr std::align_val_t line_alignment{64};

}  // namespace

Pages::Pages(std::size_t bytes) : size_(bytes) {
  if (bytes == 0) return;
  constexpr std::size_t huge_page_bytes = 2 * mebibyte;
  const std::size_t length = round_up(bytes, getpagesize());
  const std::size_t slack = bytes >= huge_page_bytes ? huge_page_bytes : 0;
  void* mapping = mmap(nullptr, length + slack, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) {
    throw_error("cannot allocate {} of memory; lower --memory or raise the limit (oarlock doctor)",
                format_size(bytes));
  }
  data_ = static_cast<std::byte*>(mapping);
  if (slack == 0) return;

  const auto address = reinterpret_cast<std::uintptr_t>(mapping);
  const std::size_t skipped = round_up(address, huge_page_bytes) - address;
  if (skipped > 0) munmap(data_, skipped);
  data_ += skipped;
  munmap(data_ + length, slack - skipped);
  madvise(data_, length, MADV_HUGEPAGE);
}

Pages Pages::transient(std::size_t bytes) {
  if (bytes > 32 * kibibyte) return Pages(bytes);
  Pages pages;
  const std::size_t length = round_up(bytes, 4 * kibibyte);
  pages.data_ = static_cast<std::byte*>(::operator new(length, line_alignment));
  std::fill_n(pages.data_, length, std::byte{0});
  pages.size_ = bytes;
  pages.is_mapped_ = false;
  return pages;
}

Pages::~Pages() {
  if (!is_mapped_) {
    ::operator delete(data_, line_alignment);
    return;
  }
  // ThreadSanitizer forgets the accesses to whole pages only, and would hold the rest against the
  // next io_uring that gets these addresses.
  if (data_ != nullptr) munmap(data_, round_up(size_, getpagesize()));
}

Pages Pages::for_direct_reads(std::size_t bytes) {
  Pages pages(bytes);
  if (bytes > 0) madvise(pages.data_, bytes, MADV_DONTFORK);
  return pages;
}

Pages Pages::sparse(std::size_t bytes) {
  Pages pages(bytes);
  if (bytes > 0) madvise(pages.data_, bytes, MADV_NOHUGEPAGE);
  return pages;
}

void Pages::advise(std::size_t first, std::size_t last, int advice) const {
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t start = round_up(first, page);
  const std::size_t end = last / page * page;
  if (start < end) madvise(data_ + start, end - start, advice);
}

void Pages::make_dense(std::size_t first, std::size_t last) const {
  if (last - first >= 2 * mebibyte) advise(first, last, MADV_HUGEPAGE);
}

void Pages::release(std::size_t first, std::size_t last) const {
  advise(first, last, MADV_NOHUGEPAGE);
  advise(first, last, MADV_DONTNEED);
}

}  // namespace oarlock
