// Lays the queues out: commands, doorbells and completions, and then the aligned buffers.
#include "store/gpu/device_queues.hpp"

#include <bit>
#include <cstring>

#include "base/units.hpp"

namespace oarlock::store {

DeviceQueues::DeviceQueues(gpu::Device& device, const gpu::QueueShape& shape, Backing& backing,
                           ConsumerFactory open_consumer)
    : shape_(shape),
      backing_(backing),
      open_consumer_(std::move(open_consumer)),
      pages_(device, round_up(ring_bytes() + id_count() * backing.line_bytes, direct_alignment)),
      states_(device, shape.rings),
      words_(device, slot_count() + 2 * id_count()),
      consumer_(open_consumer_(shared_at(pages_.on_host()), backing)) {}

gpu::QueueShape DeviceQueues::shape_for(std::uint64_t lines, std::size_t line_bytes,
                                        std::uint64_t buffer_bytes) {
  // One lane at a time reads a ring's completions over the bus, so the rate grows with the rings.
  constexpr std::uint64_t most_commands = 8192;
  constexpr std::uint64_t most_rings = 64;
  const std::uint64_t commands = std::bit_floor(
      std::clamp<std::uint64_t>(std::min(lines, buffer_bytes / line_bytes), 2, most_commands));
  const std::uint64_t rings = std::clamp<std::uint64_t>(commands / 16, 1, most_rings);
  const auto ids = static_cast<std::uint32_t>(commands / rings);
  return {static_cast<std::uint32_t>(rings), 2 * ids, ids};
}

std::uint64_t DeviceQueues::device_bytes(const gpu::QueueShape& shape) {
  return shape.rings *
         (sizeof(gpu::RingState) + (shape.slots + 2 * shape.ids) * sizeof(std::uint32_t));
}

std::size_t DeviceQueues::ring_bytes() const {
  return round_up(slot_count() * (sizeof(gpu::Command) + sizeof(gpu::Completion)) +
                      shape_.rings * sizeof(gpu::Doorbells),
                  direct_alignment);
}

gpu::SharedQueues DeviceQueues::shared_at(std::byte* start) const {
  std::byte* const doorbells = start + slot_count() * sizeof(gpu::Command);
  std::byte* const completions = doorbells + shape_.rings * sizeof(gpu::Doorbells);
  return {shape_, reinterpret_cast<gpu::Command*>(start),
          reinterpret_cast<gpu::Completion*>(completions),
          reinterpret_cast<gpu::Doorbells*>(doorbells), start + ring_bytes()};
}

gpu::Queues DeviceQueues::layout() const {
  std::uint32_t* const id_turns = words_.data() + slot_count();
  return {shared_at(pages_.on_device()),
          std::bit_cast<std::uint64_t>(shared_at(pages_.on_host()).buffers),
          states_.data(),
          words_.data(),
          id_turns,
          id_turns + id_count()};
}

void DeviceQueues::reset() {
  stop();
  backing_.take_error();
  std::memset(pages_.on_host(), 0, ring_bytes());
  states_.fill(0);
  words_.fill(0);
  consumer_ = open_consumer_(shared_at(pages_.on_host()), backing_);
}

}  // namespace oarlock::store
