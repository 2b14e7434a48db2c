// The GPU's side of the queues, after BaM (Qureshi et al., ASPLOS 2023).
//
// A command takes a ticket for an id and its buffer, and then one for a slot of the ring, and each
// is its own when the turn comes. Whoever gets a ring's lock serves all who wait there: it
// announces every consecutive command with one doorbell, or hands out every new completion. Nothing
// here waits; the caller comes back.
#pragma once

#include "oarlock/detail/gpu/layout.hpp"
#include "oarlock/detail/gpu/warp.hpp"

namespace oarlock::detail::gpu {

OARLOCK_DEVICE inline std::uint32_t array_of(Key key) {
  return static_cast<std::uint32_t>(key >> line_bits);
}

OARLOCK_DEVICE inline std::uint64_t line_of(Key key) {
  return key & ((Key{1} << line_bits) - 1);
}

OARLOCK_DEVICE inline void raise_fault(const CacheLayout& cache, Fault fault, std::uint32_t array,
                                       std::uint64_t detail) {
  LaunchReport& report = *cache.report;
  std::uint32_t none = 0;
  if (!shared(report.fault)
           .compare_exchange_strong(none, static_cast<std::uint32_t>(fault), relaxed))
    return;
  report.faulty_array = array;
  report.fault_detail = detail;
}

/// Neighbouring lines share a ring, so that the consumer can read them at once.
OARLOCK_DEVICE inline LineTransfer begin_transfer(const CacheLayout& cache, Key key,
                                                  Opcode opcode) {
  const Queues& queues = cache.queues;
  const auto drive = static_cast<std::uint32_t>(
      (line_of(key) >> (stripe_shift - cache.line_shift)) % queues.drives);
  const auto hash =
      static_cast<std::uint32_t>((key / 16 + array_of(key)) * 0x9e37'79b9'7f4a'7c15 >> 40);
  const std::uint32_t ring = drive + queues.drives * (hash % (queues.shape.rings / queues.drives));
  return {key, ring,   shared(queues.states[ring].id_tickets).fetch_add(1, relaxed),
          0,   opcode, LineTransfer::Stage::wants_id};
}

/// One transfer's view of its pair of rings.
class Ring {
 public:
  using Stage = LineTransfer::Stage;

  OARLOCK_DEVICE Ring(const CacheLayout& cache, LineTransfer& transfer)
      : cache_(cache),
        queues_(cache.queues),
        transfer_(transfer),
        slots_(queues_.shape.slots),
        ids_(queues_.shape.ids) {}

  /// Goes as far as it can, and says whether it moved. At `copying`, the caller copies the line to
  /// or from buffer(), and calls copied().
  OARLOCK_DEVICE bool advance() {
    const Stage before = transfer_.stage;
    if (transfer_.stage == Stage::wants_id) take_id();
    if (transfer_.stage == Stage::wants_slot) write_command();
    if (transfer_.stage == Stage::submitted) poll();
    return transfer_.stage != before;
  }

  OARLOCK_DEVICE std::byte* buffer() const { return queues_.buffers.data + buffer_offset(); }

  OARLOCK_DEVICE void copied() {
    if (transfer_.opcode == Opcode::write) return take_slot_ticket();
    finish();
  }

 private:
  OARLOCK_DEVICE RingState& state() const { return queues_.states[transfer_.ring]; }
  OARLOCK_DEVICE const RingPair& pair() const { return queues_.pairs[transfer_.ring]; }
  OARLOCK_DEVICE std::uint32_t id_index(std::uint32_t ticket) const {
    return transfer_.ring * ids_ + (ticket & (ids_ - 1));
  }
  OARLOCK_DEVICE std::uint32_t slot_index(std::uint32_t ticket) const {
    return transfer_.ring * slots_ + (ticket & (slots_ - 1));
  }
  OARLOCK_DEVICE std::uint32_t lap_of(std::uint32_t ticket) const { return ticket & ~(slots_ - 1); }
  OARLOCK_DEVICE std::uint64_t buffer_offset() const {
    return std::uint64_t{id_index(transfer_.id_ticket)} << cache_.line_shift;
  }

  /// Acquire pairs with finish(): the buffer's last user is done with it.
  OARLOCK_DEVICE void take_id() {
    const std::uint32_t ticket = transfer_.id_ticket;
    if (!has_become(queues_.id_turns[id_index(ticket)], ticket & ~(ids_ - 1))) return;
    if (transfer_.opcode == Opcode::read) return take_slot_ticket();
    transfer_.stage = Stage::copying;
  }

  OARLOCK_DEVICE void take_slot_ticket() {
    transfer_.slot_ticket = shared(state().slot_tickets).fetch_add(1, relaxed);
    transfer_.stage = Stage::wants_slot;
  }

  /// A line's pages are aligned in the list, so their entries never run over a page of it.
  OARLOCK_DEVICE Command command() const {
    const std::uint64_t position = line_of(transfer_.key) << cache_.line_shift;
    const std::uint64_t on_drive = (position >> stripe_shift) / queues_.drives << stripe_shift |
                                   (position & ((1U << stripe_shift) - 1));
    const std::uint64_t second_page = (buffer_offset() >> page_shift) + 1;
    Command made{};
    made.opcode = transfer_.opcode;
    made.id = static_cast<std::uint16_t>(transfer_.id_ticket & (ids_ - 1));
    made.name_space = pair().name_space != 0 ? pair().name_space : array_of(transfer_.key);
    made.address = queues_.buffers.address + buffer_offset();
    if (cache_.line_shift == page_shift + 1) made.later_pages = made.address + (1U << page_shift);
    if (cache_.line_shift > page_shift + 1)
      made.later_pages = queues_.buffers.page_list_address + second_page * sizeof(std::uint64_t);
    made.first_block = on_drive >> pair().block_shift;
    made.blocks_less_one =
        static_cast<std::uint16_t>((1U << (cache_.line_shift - pair().block_shift)) - 1);
    return made;
  }

  /// Acquire: the consumer has read the slot's last command. Release publishes this one, and the
  /// data to be written, to whoever rings the doorbell.
  OARLOCK_DEVICE void write_command() {
    const std::uint32_t ticket = transfer_.slot_ticket;
    std::uint32_t& turn = queues_.slot_turns[slot_index(ticket)];
    if (!has_become(turn, lap_of(ticket))) return;
    pair().commands[ticket & (slots_ - 1)] = command();
    shared(turn).store(lap_of(ticket) + 1, release);
    transfer_.stage = Stage::submitted;
  }

  /// Acquire pairs with hand_out_completions(): the buffer holds the data.
  OARLOCK_DEVICE void poll() {
    const std::uint32_t beyond = shared(state().tail).load(relaxed) - transfer_.slot_ticket;
    if (static_cast<std::int32_t>(beyond) <= 0) return ring_doorbell();
    std::uint32_t& outcome = queues_.outcomes[id_index(transfer_.id_ticket)];
    if (shared(outcome).load(relaxed) == 0) hand_out_completions();
    if (shared(outcome).load(relaxed) == 0) return;
    const std::uint32_t status_plus_one = shared(outcome).load(acquire);
    shared(outcome).store(0, relaxed);
    if (status_plus_one > 1) {
      raise_fault(cache_, Fault::command_failed, array_of(transfer_.key), status_plus_one - 1);
      transfer_.stage = Stage::failed;
    } else if (transfer_.opcode == Opcode::read) {
      transfer_.stage = Stage::copying;
    } else {
      shared(cache_.report->writes).fetch_add(1, relaxed);
      finish();
    }
  }

  /// One slot stays unannounced, since a tail that equals the head means an empty ring.
  OARLOCK_DEVICE void ring_doorbell() {
    if (!try_lock(state().tail_lock)) return;
    const std::uint32_t last = shared(state().head).load(relaxed) + slots_ - 1;
    const std::uint32_t first = shared(state().tail).load(relaxed);
    std::uint32_t tail = first;
    while (tail != last && has_become(queues_.slot_turns[slot_index(tail)], lap_of(tail) + 1)) {
      ++tail;
    }
    if (tail != first) {
      // First, so that whoever sees a completion sees a tail beyond its command.
      shared(state().tail).store(tail, relaxed);
      store_doorbell(*pair().submission_doorbell, tail & (slots_ - 1));
    }
    unlock(state().tail_lock);
  }

  OARLOCK_DEVICE void hand_out_completions() {
    if (!try_lock(state().completion_lock)) return;
    const std::uint32_t first = state().completion_head;
    std::uint32_t head = shared(state().head).load(relaxed);
    std::uint32_t at = first;
    for (;; ++at) {
      const auto word =
          from_bits<CompletionWord>(load_from_host(pair().completions[at & (slots_ - 1)].word));
      if (((word.status_and_phase & 1) == 0) == ((at & slots_) == 0)) break;
      // A drive may post an older head after a newer one, and that would lie beyond the tail.
      std::uint32_t taken = (word.submission_head - head) & (slots_ - 1);
      if (taken > shared(state().tail).load(relaxed) - head) taken = 0;
      for (; taken > 0; --taken, ++head) {
        shared(queues_.slot_turns[slot_index(head)]).store(lap_of(head) + slots_, release);
      }
      shared(queues_.outcomes[id_index(word.id)])
          .store((word.status_and_phase >> 1U) + 1U, release);
    }
    if (at != first) {
      store_doorbell(*pair().completion_doorbell, at & (slots_ - 1));
      state().completion_head = at;
      shared(state().head).store(head, relaxed);
      shared(cache_.report->completions).fetch_add(at - first, relaxed);
    }
    unlock(state().completion_lock);
  }

  OARLOCK_DEVICE void finish() {
    const std::uint32_t ticket = transfer_.id_ticket;
    shared(queues_.id_turns[id_index(ticket)]).store((ticket & ~(ids_ - 1)) + ids_, release);
    transfer_.stage = Stage::done;
  }

  const CacheLayout& cache_;
  const Queues& queues_;
  LineTransfer& transfer_;
  std::uint32_t slots_;
  std::uint32_t ids_;
};

}  // namespace oarlock::detail::gpu
