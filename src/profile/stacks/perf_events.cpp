// The events are opened on this process, disabled. Its children inherit them, and an exec enables
// them.
#include "profile/stacks/perf_events.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>

#include "base/text/units.hpp"

namespace oarlock::profile {
namespace {

/// What each user may lock for each CPU by default. It holds 0.3 s of samples.
constexpr std::size_t ring_bytes = 512 * kibibyte;
constexpr std::size_t least_ring_bytes = 128 * kibibyte;
constexpr std::size_t stack_bytes = 16 * kibibyte;

File open_event(unsigned cpu, bool is_inherited) {
#ifndef __x86_64__
  throw Error("stacks are unwound only on x86-64");
#endif
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_CPU_CLOCK;
  event.sample_period = static_cast<std::uint64_t>(PerfEvents::period_seconds * 1e9);
  event.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
                      PERF_SAMPLE_STACK_USER;
  // From AX to IP, and from R8 to R15.
  event.sample_regs_user = 0xff01ff;
  event.sample_stack_user = stack_bytes;
  event.inherit = is_inherited;
  event.disabled = event.enable_on_exec = event.use_clockid = 1;
  event.clockid = CLOCK_MONOTONIC;
  event.exclude_kernel = event.exclude_hv = 1;
  event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = event.sample_id_all = 1;
  File opened(
      static_cast<int>(syscall(SYS_perf_event_open, &event, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC)),
      "perf events");
  if (opened) return opened;
  if (errno != EACCES && errno != EPERM)
    throw_error("this kernel has no perf events ({})", std::strerror(errno));
  throw Error(
      "the kernel forbids perf events; they take kernel.perf_event_paranoid of 2 or less, "
      "and in a container CAP_PERFMON");
}

}  // namespace

void PerfEvents::Unmap::operator()(perf_event_mmap_page* ring) const {
  munmap(ring, ring->data_offset + ring->data_size);
}

PerfEvents::PerfEvents(const std::vector<unsigned>& cpus)
    : uninherited_(open_event(cpus.at(0), false)) {
  // Other tasks of this user may have taken the allowance.
  for (std::size_t bytes = ring_bytes; rings_.size() < cpus.size();) {
    File event = open_event(cpus[rings_.size()], true);
    void* const ring = mmap(nullptr, getpagesize() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                            event.descriptor(), 0);
    if (ring != MAP_FAILED) {
      rings_.push_back({std::move(event), {static_cast<perf_event_mmap_page*>(ring), {}}});
      continue;
    }
    if (bytes == least_ring_bytes)
      throw Error("there is too little locked memory for perf events; raise ulimit -l");
    bytes /= 2;
    rings_.clear();
  }
}

void PerfEvents::drain(FunctionRef<void(std::span<const Record>)> take) {
  std::vector<Record> records;
  std::vector<std::uint64_t> tails;
  // A later record waits, since an earlier one may come to a ring that has been read by then.
  const auto now = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch());
  for (Ring& ring : rings_) {
    perf_event_mmap_page& page = *ring.page;
    const std::byte* const data = reinterpret_cast<const std::byte*>(&page) + page.data_offset;
    // The kernel has written the records before it moves the head.
    const std::uint64_t head = std::atomic_ref(page.data_head).load(std::memory_order_acquire);
    perf_event_header header{};
    for (std::uint64_t& at = tails.emplace_back(page.data_tail); at < head; at += header.size) {
      const std::size_t start = at % page.data_size;
      std::memcpy(&header, data + start, sizeof header);
      std::span<const std::byte> whole(data + start, header.size);
      if (start + header.size > page.data_size) {
        ring.wrapped.assign(data + start, data + page.data_size);
        ring.wrapped.insert(ring.wrapped.end(), data,
                            data + (start + header.size - page.data_size));
        whole = ring.wrapped;
      }
      Record record{header.type, header.misc, 0, whole.subspan(sizeof header)};
      const std::size_t time_at = header.type == PERF_RECORD_SAMPLE ? 16 : record.body.size() - 8;
      std::memcpy(&record.time, &record.body[time_at], sizeof record.time);
      if (std::cmp_greater(record.time, now.count())) break;
      records.push_back(record);
    }
  }
  std::ranges::stable_sort(records, {}, &Record::time);
  take(records);
  for (std::size_t at = 0; at < rings_.size(); ++at) {
    perf_event_mmap_page& page = *rings_[at].page;
    // The kernel tells of a loss only with its next record, and there may be none.
    const std::uint64_t head = std::atomic_ref(page.data_head).load(std::memory_order_relaxed);
    has_overflowed_ |= head - page.data_tail + stack_bytes + kibibyte > page.data_size;
    // It may overwrite the records once it sees the tail.
    std::atomic_ref(page.data_tail).store(tails[at], std::memory_order_release);
  }
}

}  // namespace oarlock::profile
