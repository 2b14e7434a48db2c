// Loads part of an array in parallel.
#include "graph/engine/slice.hpp"

#include "base/stopwatch.hpp"
#include "store/block_reader.hpp"

namespace oarlock::graph {
namespace {

std::uint64_t aligned_start(const store::ArrayFile& file, std::uint64_t first) {
  return file.offset_of(first) / store::direct_alignment * store::direct_alignment;
}

}  // namespace

LoadedSlice::LoadedSlice(Job& job, const store::ArrayFile& file, std::uint64_t first,
                         std::uint64_t last) {
  if (first == last) return;
  const Stopwatch stopwatch;
  if (job.storage.map) {
    data_ = job.storage.map(file) + first * file.header().element_bytes;
  } else {
    const std::uint64_t start = aligned_start(file, first);
    pages_ = Pages(bytes_for(file, first, last));
    pages_.hide_from_children();
    data_ = pages_.data() + (file.offset_of(first) - start);

    Progress progress(job.console, "loading", pages_.size());
    const std::uint64_t share =
        round_up(divide_up(pages_.size(), job.workers.count()), 2 * mebibyte);
    job.workers.for_chunks(pages_.size(), std::min(share, 128 * mebibyte),
                           [&](unsigned, std::uint64_t begin, std::uint64_t end) {
                             store::read_blocks(file, start + begin,
                                                {pages_.data() + begin, end - begin},
                                                job.storage.open_queue);
                             progress.advance(end - begin);
                           });
    job.bytes_read += std::min(pages_.size(), file.end_offset() - start);
  }
  job.load_seconds += stopwatch.seconds();
}

std::uint64_t LoadedSlice::bytes_for(const store::ArrayFile& file, std::uint64_t first,
                                     std::uint64_t last) {
  return round_up(file.offset_of(last), store::direct_alignment) - aligned_start(file, first);
}

}  // namespace oarlock::graph
