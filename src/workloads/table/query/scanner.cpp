// A piece lies in its slot as it does in the file, with holes where blocks were not read.
#include "table/query/scanner.hpp"

#include <algorithm>
#include <numeric>

#include "base/text/units.hpp"

namespace oarlock::table {
namespace {

constexpr std::uint64_t page_bytes = store::direct_alignment;
/// A gap of this size is read too: it costs a drive less than a second command would.
constexpr std::uint64_t bridged_bytes = 2560;

std::vector<std::uint64_t> lay_out_slot(const Query& query) {
  std::vector<std::uint64_t> starts{0};
  for (const StoredColumn& column : query.columns) {
    starts.push_back(starts.back() + round_up(column.piece_bytes, page_bytes) + page_bytes);
  }
  return starts;
}

}  // namespace

std::uint64_t Scanner::slot_bytes(const Query& query) {
  return lay_out_slot(query).back() + most_segment_rows * sizeof(std::uint16_t);
}

Scanner::Scanner(const store::ArrayFile& data, const Query& query, std::size_t slots,
                 const store::ReadQueueFactory& open_queue)
    : data_(data),
      block_bytes_(data.find_least_read_bytes()),
      query_(query),
      is_gathered_(query.columns.size()),
      starts_(lay_out_slot(query)),
      slots_(slots),
      memory_(Pages::for_direct_reads(std::max(slots * starts_.back(), page_bytes))),
      reader_(open_queue, {.depth = 128, .threads = 8},
              [this](std::span<const iovec> parts, std::uint64_t offset, store::ReadStatus status) {
                const std::uint64_t at =
                    static_cast<std::byte*>(parts[0].iov_base) - memory_.data();
                --slots_[at / starts_.back()].pending_reads;
                if (status != store::read_succeeded && !fault_) fault_ = {status, offset};
              }) {
  for (const std::size_t key : query.keys) {
    is_gathered_[key] = true;
  }
  for (const Aggregate& aggregate : query.aggregates) {
    if (aggregate.function != Function::count_rows) is_gathered_[aggregate.column] = true;
  }
}

void Scanner::scan(std::span<const Candidate> candidates, std::atomic<std::size_t>& next,
                   FunctionRef<void(std::uint64_t, Segment, Rows)> consume) {
  for (bool is_busy = true; is_busy;) {
    is_busy = false;
    bool has_advanced = false;
    for (Slot& slot : slots_) {
      if (fault_) data_.throw_read_error(fault_->first, fault_->second);
      if (slot.pending_reads > 0 || (slot.stage == Slot::Stage::gathering && !is_oldest(slot))) {
        is_busy = true;
        continue;
      }
      if (slot.stage == Slot::Stage::filtering) {
        filter_.select(query_.where, slot.pieces, slot.rows);
        gather(slot);
      } else {
        if (slot.stage == Slot::Stage::gathering) {
          consume(slot.turn, slot.pieces, slot.rows);
          has_advanced = true;
        }
        slot.stage = Slot::Stage::idle;
        const std::size_t taken = next.fetch_add(1, std::memory_order_relaxed);
        if (taken >= candidates.size()) continue;
        begin(slot, candidates[taken]);
      }
      reader_.submit();
      is_busy = has_advanced = true;
    }
    reader_.reap(!has_advanced);
  }
}

bool Scanner::is_oldest(const Slot& slot) const {
  return std::ranges::none_of(slots_, [&](const Slot& other) {
    return other.stage != Slot::Stage::idle && other.turn < slot.turn;
  });
}

std::byte* Scanner::room_for(const Slot& slot, std::size_t column) const {
  return memory_.data() + (&slot - slots_.data()) * starts_.back() + starts_[column];
}

void Scanner::begin(Slot& slot, const Candidate& candidate) {
  slot.turn = candidate.turn;
  slot.pieces = candidate.pieces;
  for (std::size_t column = 0; column < slot.pieces.size(); ++column) {
    slot.pieces[column].data = room_for(slot, column) + slot.pieces[column].offset % block_bytes_;
  }
  slot.is_whole.assign(slot.pieces.size(), false);
  if (candidate.verdict == SegmentMatch::all) {
    slot.rows.resize(candidate.rows);
    std::iota(slot.rows.begin(), slot.rows.end(), 0);
    return gather(slot);
  }
  slot.stage = Slot::Stage::filtering;
  mark_undecided(query_.where, slot.pieces, slot.is_whole);
  for (std::size_t column = 0; column < slot.pieces.size(); ++column) {
    if (slot.is_whole[column]) read_piece(slot, column, true);
  }
}

void Scanner::gather(Slot& slot) {
  slot.stage = Slot::Stage::gathering;
  for (std::size_t column = 0; column < slot.pieces.size() && !slot.rows.empty(); ++column) {
    if (!is_gathered_[column] || slot.is_whole[column]) continue;
    read_piece(slot, column, slot.rows.size() == slot.pieces[column].rows);
  }
}

void Scanner::read_piece(Slot& slot, std::size_t column, bool whole) {
  const Piece piece = slot.pieces[column];
  if (piece.bytes == 0) return;
  const std::uint64_t lead = piece.offset % block_bytes_;
  const std::size_t blocks = divide_up(lead + piece.bytes, block_bytes_);
  wanted_blocks_.assign(blocks, whole);
  // Finds the first surviving row of each block, where a row takes `bits` from `start` on.
  const auto want_rows = [&](std::uint64_t start, std::uint64_t bits) {
    for (auto row = slot.rows.begin(); row != slot.rows.end();) {
      const std::uint64_t block = (lead + start + *row * bits / 8) / block_bytes_;
      wanted_blocks_[block] = true;
      row = std::lower_bound(row, slot.rows.end(),
                             ((block + 1) * block_bytes_ - lead - start) * 8 / bits);
    }
  };
  if (!whole && piece.width > 0) want_rows(0, 8 * piece.width);
  if (!whole && piece.has_bitmap()) want_rows(piece.bitmap_start(), 1);
  if (piece.coding == Coding::word) {
    const auto first =
        static_cast<std::ptrdiff_t>((lead + piece.dictionary_start()) / block_bytes_);
    std::fill(wanted_blocks_.begin() + first, wanted_blocks_.end(), true);
  }

  for (std::size_t first = 0; first < blocks;) {
    std::size_t end = first;
    const std::size_t limit = std::min(blocks, first + store::longest_read_bytes / block_bytes_);
    for (std::size_t at = first; wanted_blocks_[first] && at < limit; ++at) {
      if ((at - end) * block_bytes_ > bridged_bytes) break;
      if (wanted_blocks_[at]) end = at + 1;
    }
    if (end > first) {
      const iovec part{room_for(slot, column) + first * block_bytes_, (end - first) * block_bytes_};
      ++slot.pending_reads;
      bytes_read_ += reader_.start(
          data_, data_.offset_of(0) + piece.offset - lead + first * block_bytes_, {&part, 1});
    }
    first = std::max(end, first + 1);
  }
}

}  // namespace oarlock::table
