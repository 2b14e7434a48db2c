// The memory of a GPU's queues, on both sides, and their consumer.
#pragma once

#include "store/gpu/consumer.hpp"

namespace oarlock::store {

class DeviceQueues {
 public:
  DeviceQueues(gpu::Device& device, const gpu::QueueShape& shape, Backing& backing,
               ConsumerFactory open_consumer);

  /// As many commands at once as a cache of `lines` can use, within `buffer_bytes` of the host's.
  static gpu::QueueShape shape_for(std::uint64_t lines, std::size_t line_bytes,
                                   std::uint64_t buffer_bytes);
  static std::uint64_t device_bytes(const gpu::QueueShape& shape);

  gpu::Queues layout() const;

  /// Waits for the consumer's transfers, and starts again with empty rings. No kernel may run.
  void reset();
  void stop() noexcept { consumer_.reset(); }

 private:
  std::size_t slot_count() const { return std::size_t{shape_.rings} * shape_.slots; }
  std::size_t id_count() const { return std::size_t{shape_.rings} * shape_.ids; }
  std::size_t ring_bytes() const;
  gpu::SharedQueues shared_at(std::byte* start) const;

  gpu::QueueShape shape_;
  Backing& backing_;
  ConsumerFactory open_consumer_;
  MappedPages pages_;
  DeviceBuffer<gpu::RingState> states_;
  /// The slots' turns, the ids' turns and the outcomes.
  DeviceBuffer<std::uint32_t> words_;
  std::unique_ptr<Consumer> consumer_;
};

}  // namespace oarlock::store
