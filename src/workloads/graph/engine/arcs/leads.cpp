// Nothing is read twice, so the pieces bypass the cache. Each worker reads them into a small ring,
// which spares the kernel from zeroing a large one's pages.
#include "graph/engine/arcs/leads.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <deque>

#include "base/units.hpp"
#include "graph/engine/arcs/slice.hpp"
#include "store/block_reader.hpp"

namespace oarlock::graph {
namespace {

constexpr unsigned ring_pieces = 4;
constexpr std::uint64_t most_piece_bytes = 512 * kibibyte;

/// Positions count bytes of the array's data, which starts at a multiple of the alignment.
class LeadPass {
 public:
  LeadPass(Job& job, VisitLeads visit)
      : job_(job),
        visit_(visit),
        file_(job.graph.array(Direction::out, "leads")),
        row_bytes_(leads_per_vertex * job.graph.vertex_bytes()),
        own_(start_of_rank(job.world.rank()), start_of_rank(job.world.rank() + 1)),
        progress_(job.console, "first edges", own_.size()) {}

  void run() {
    if (own_.empty()) return;
    const std::uint64_t arc_bytes = job_.graph.arcs() * job_.graph.vertex_bytes();
    if (job_.storage.map || own_.size() + arc_bytes / job_.world.size() <= job_.edge_memory_bytes)
      return load_and_visit();
    parallel_for(job_.team, job_.team.size(), [&](Chunk) { stream(); },
                 {.schedule = Schedule::block, .name = "stream leads"});
    job_.bytes_read += own_.size();
  }

 private:
  struct Piece {
    std::byte* data;
    std::uint64_t offset;
    store::ReadStatus status;
  };

  std::uint64_t start_of_rank(unsigned rank) const {
    const std::uint64_t bytes = job_.graph.info().vertices * row_bytes_;
    const std::uint64_t part =
        round_up(divide_up(bytes, job_.world.size()), store::direct_alignment);
    return std::min(part * rank, bytes);
  }

  void deliver(std::uint64_t position, std::span<const std::byte> leads) {
    visit_(position / row_bytes_, leads);
    progress_.advance(leads.size());
  }

  void load_and_visit() {
    const std::size_t vertex_bytes = job_.graph.vertex_bytes();
    const LoadedSlice leads(job_, *file_, own_.first / vertex_bytes, own_.last / vertex_bytes);
    const auto visit = [&](Chunk rows) {
      const std::uint64_t skipped = rows.first * row_bytes_;
      deliver(own_.first + skipped, {leads.data() + skipped, rows.size() * row_bytes_});
    };
    parallel_for(job_.team, own_.size() / row_bytes_, visit,
                 {.grain = 1024, .name = "visit leads"});
  }

  void stream() {
    const std::uint64_t piece_bytes = std::bit_floor(
        std::clamp<std::uint64_t>(job_.edge_memory_bytes / job_.team.size() / ring_pieces,
                                  store::direct_alignment, most_piece_bytes));
    const Pages ring = Pages::for_direct_reads(ring_pieces * piece_bytes);
    std::deque<Piece> arrived;
    store::BlockReader reader(
        job_.storage.open_queue, {.depth = ring_pieces, .threads = 2},
        [&](std::span<const iovec> parts, std::uint64_t offset, store::ReadStatus status) {
          arrived.push_back({static_cast<std::byte*>(parts[0].iov_base), offset, status});
        });
    const auto bytes_from = [&](std::uint64_t position) {
      return std::min(piece_bytes, own_.last - position);
    };
    const auto ask = [&](std::byte* into) {
      const std::uint64_t position =
          own_.first + taken_.fetch_add(piece_bytes, std::memory_order_relaxed);
      if (position >= own_.last) return;
      const iovec part{into, round_up(bytes_from(position), store::direct_alignment)};
      reader.start(*file_, file_->offset_of(0) + position, {&part, 1});
      reader.submit();
    };
    for (unsigned piece = 0; piece < ring_pieces; ++piece) {
      ask(ring.data() + piece * piece_bytes);
    }
    while (!arrived.empty() || !reader.idle()) {
      if (arrived.empty()) {
        reader.reap(true);
        continue;
      }
      const Piece piece = arrived.front();
      arrived.pop_front();
      if (piece.status != store::read_succeeded) {
        taken_.store(own_.size(), std::memory_order_relaxed);
        file_->throw_read_error(piece.status, piece.offset);
      }
      const std::uint64_t position = piece.offset - file_->offset_of(0);
      deliver(position, {piece.data, bytes_from(position)});
      ask(piece.data);
    }
  }

  Job& job_;
  VisitLeads visit_;
  std::shared_ptr<const store::ArrayFile> file_;
  std::uint64_t row_bytes_;
  Range own_;
  Progress progress_;
  std::atomic<std::uint64_t> taken_ = 0;
};

}  // namespace

void visit_leads(Job& job, VisitLeads visit) {
  LeadPass(job, visit).run();
}

}  // namespace oarlock::graph
