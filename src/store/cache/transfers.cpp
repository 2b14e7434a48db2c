// Splits byte ranges at the cache's lines, and streams those.
#include "store/cache/transfers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "store/cache/line_stream.hpp"

namespace oarlock::store {
namespace {

/// Calls `visit(line, within, bytes, bytes_before)` for the part of an extent in each line.
template <class Visit>
void for_each_piece(const CachedFile& file, const FileRange& extent, const Visit& visit) {
  const LinePool& pool = file.pool();
  const std::uint64_t start = file.line_position(extent.position);
  for (std::uint64_t done = 0; done < extent.bytes;) {
    const std::uint64_t within = (start + done) & (pool.line_bytes() - 1);
    const std::uint64_t bytes = std::min(extent.bytes - done, pool.line_bytes() - within);
    visit((start + done) >> pool.line_shift(), within, bytes, done);
    done += bytes;
  }
}

/// Copies from a line if it is ready.
bool try_copy(const CachedFile& file, std::uint64_t line, std::size_t within,
              std::span<std::byte> into) {
  LinePool& pool = file.pool();
  const SlotIndex slot = pool.try_pin(file.source().first_key + line);
  if (slot == no_slot) return false;
  const bool ready = pool.is_ready(slot);
  if (ready) std::memcpy(into.data(), pool.data(slot) + within, into.size());
  pool.unpin(slot);
  return ready;
}

/// Calls `use(stream, within, left)` until it has consumed the range. It pops the lines that it
/// uses, and returns how many of the `left` bytes they held.
template <class Use>
void stream_range(const CachedFile& file, std::uint64_t position, std::uint64_t bytes,
                  Retention retention, const Use& use) {
  if (bytes == 0) return;
  LinePool& pool = file.pool();
  const std::uint64_t start = file.line_position(position);
  std::uint64_t line = start >> pool.line_shift();
  const std::uint64_t end_line = ((start + bytes - 1) >> pool.line_shift()) + 1;
  LineStream stream(pool, std::min<std::uint64_t>(end_line - line, pool.read_ahead_lines(1)),
                    retention);
  for (std::size_t within = start & (pool.line_bytes() - 1); bytes > 0; within = 0) {
    if (stream.is_low()) {
      for (; line < end_line && !stream.is_full(); ++line) {
        stream.push(file.source(), line);
      }
    }
    bytes -= use(stream, within, bytes);
  }
}

void scan_range(const CachedFile& file, std::uint64_t position, std::uint64_t bytes,
                Retention retention, FunctionRef<void(std::span<const std::byte>)> visit) {
  file.pool().count_use(0, bytes);
  const std::size_t line_bytes = file.pool().line_bytes();
  stream_range(file, position, bytes, retention,
               [&](LineStream& stream, std::size_t within, std::uint64_t left) {
                 const auto run = stream.front_run();
                 const std::uint64_t used = std::min<std::uint64_t>(left, run.size() - within);
                 visit(run.subspan(within, used));
                 for (std::size_t popped = 0; popped < run.size(); popped += line_bytes) {
                   stream.pop();
                 }
                 return used;
               });
}

/// A copy from one line.
struct Piece {
  std::uint64_t line;
  std::uint32_t within;
  std::uint32_t bytes;
  std::byte* into;
};

constexpr std::size_t group_pieces = 64;

/// Adds the others to `misses`. Each step runs over all the pieces, so that the processor's own
/// cache misses overlap; a pin is a barrier, which a copy just before it would hold up.
std::size_t copy_hits(const CachedFile& file, std::span<const Piece> pieces,
                      std::vector<Piece>& misses) {
  LinePool& pool = file.pool();
  const LineKey first_key = file.source().first_key;
  // Nothing may throw while the lines are pinned.
  misses.reserve(std::bit_ceil(misses.size() + pieces.size()));
  for (const Piece& piece : pieces) {
    pool.warm_chain(first_key + piece.line);
  }
  std::array<SlotIndex, group_pieces> slots;
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    slots[at] = pool.try_pin(first_key + pieces[at].line);
    if (slots[at] != no_slot) pool.warm_slot(slots[at], pieces[at].within);
  }
  const std::size_t missed_before = misses.size();
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    const Piece& piece = pieces[at];
    if (slots[at] != no_slot && pool.is_ready(slots[at])) {
      std::memcpy(piece.into, pool.data(slots[at]) + piece.within, piece.bytes);
    } else {
      misses.push_back(piece);
    }
  }
  for (const SlotIndex slot : std::span(slots).first(pieces.size())) {
    if (slot != no_slot) pool.unpin(slot);
  }
  return pieces.size() - (misses.size() - missed_before);
}

void serve_misses(const CachedFile& file, std::vector<Piece>& misses) {
  if (misses.empty()) return;
  std::ranges::sort(misses, {}, &Piece::line);
  LinePool& pool = file.pool();
  // A window that outgrows the queue keeps that full behind a late read, but the cache can spare
  // only one. Short lines need a longer window too, since neighbours share a read.
  const std::unique_lock long_window(pool.long_window(), std::try_to_lock);
  const std::size_t window =
      long_window ? SIZE_MAX : std::max<std::size_t>(256, mebibyte >> pool.line_shift());
  LineStream stream(pool, std::min({misses.size(), pool.read_ahead_lines(1), window}));
  auto asked = misses.begin();
  for (auto served = misses.begin(); served != misses.end(); stream.pop()) {
    if (stream.is_low()) {
      while (asked != misses.end() && !stream.is_full()) {
        const std::uint64_t line = asked->line;
        stream.push(file.source(), line);
        asked =
            std::find_if(asked, misses.end(), [&](const Piece& miss) { return miss.line != line; });
      }
    }
    const std::byte* data = stream.front();
    for (const std::uint64_t line = served->line; served != asked && served->line == line;
         ++served) {
      std::memcpy(served->into, data + served->within, served->bytes);
    }
  }
  misses.clear();
}

}  // namespace

void read_bytes(const CachedFile& file, std::uint64_t position, std::span<std::byte> into) {
  LinePool& pool = file.pool();
  const std::uint64_t start = file.line_position(position);
  const std::size_t within = start & (pool.line_bytes() - 1);
  if (!into.empty() && within + into.size() <= pool.line_bytes() &&
      try_copy(file, start >> pool.line_shift(), within, into)) {
    return pool.count_use(1, into.size());
  }
  std::byte* next = into.data();
  scan_range(file, position, into.size(), {},
             [&](std::span<const std::byte> bytes) { next = std::ranges::copy(bytes, next).out; });
}

void write_bytes(const CachedFile& file, std::uint64_t position, std::span<const std::byte> bytes) {
  file.pool().count_use(0, bytes.size());
  const std::size_t line_bytes = file.pool().line_bytes();
  stream_range(file, position, bytes.size(), {},
               [&](LineStream& stream, std::size_t within, std::uint64_t left) {
                 const std::uint64_t used = std::min<std::uint64_t>(left, line_bytes - within);
                 stream.write_front(within, bytes.last(left).first(used));
                 stream.pop();
                 return used;
               });
}

void gather(const CachedFile& file, std::size_t count,
            FunctionRef<FileRange(std::size_t)> extent_at) {
  constexpr std::size_t most_misses = 32768;
  std::vector<Piece> misses;
  std::array<Piece, group_pieces> group;
  std::size_t grouped = 0;
  std::uint64_t hits = 0;
  std::uint64_t requested = 0;
  const auto serve_group = [&] {
    hits += copy_hits(file, std::span(group).first(std::exchange(grouped, 0)), misses);
    if (misses.size() >= most_misses - group.size()) serve_misses(file, misses);
  };
  for (std::size_t index = 0; index < count; ++index) {
    const FileRange extent = extent_at(index);
    requested += extent.bytes;
    for_each_piece(file, extent, [&](auto line, auto within, auto bytes, auto done) {
      file.pool().warm_bucket(file.source().first_key + line);
      group[grouped++] = {line, static_cast<std::uint32_t>(within),
                          static_cast<std::uint32_t>(bytes), extent.into + done};
      if (grouped == group.size()) serve_group();
    });
  }
  serve_group();
  serve_misses(file, misses);
  file.pool().count_use(hits, requested);
}

void prefetch(const CachedFile& file, std::size_t count,
              FunctionRef<FileRange(std::size_t)> extent_at) {
  LinePool& pool = file.pool();
  LineStream stream(pool, std::min<std::size_t>(pool.read_ahead_lines(1), 256), {.expected = true});
  const auto let_go = [&] {
    stream.start();
    while (!stream.empty()) {
      stream.pop();
    }
  };
  std::uint64_t room = pool.slots() / 2;
  std::optional<std::uint64_t> previous;
  for (std::size_t index = 0; index < count && room > 0; ++index) {
    FileRange extent = extent_at(index);
    extent.bytes = std::min(extent.bytes, room * pool.line_bytes());
    for_each_piece(file, extent, [&](std::uint64_t line, auto, auto, auto) {
      if (room == 0 || line == std::exchange(previous, line)) return;
      --room;
      stream.push(file.source(), line);
      if (stream.is_full()) let_go();
    });
  }
  let_go();
}

void scan_bytes(const CachedFile& file, std::uint64_t position, std::uint64_t bytes,
                FunctionRef<void(std::span<const std::byte>)> visit) {
  // Threads often scan a part each, so it is the whole array that must fit.
  scan_range(file, position, bytes, file.pool().retention_for_cycle(file.file().end_offset()),
             visit);
}

}  // namespace oarlock::store
