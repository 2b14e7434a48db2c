// Sorts a worker's items by their owners, and sends each owner one message.
#include "graph/engine/ranks/postbox.hpp"

#include <ranges>

#include "graph/engine/engine.hpp"

namespace oarlock::graph {
namespace {

/// A copy of a fixed size takes no call, so shorter items are copied with some bytes too many.
constexpr std::size_t short_item = 16;

}  // namespace

Postbox::Postbox(Job& job, const VertexPartition& partition)
    : job_(job), partition_(partition), stages_(job.team.size()) {}

void Postbox::begin(std::size_t item_bytes) {
  if (!exchange_) exchange_.emplace(job_.world);
  if (std::exchange(item_bytes_, item_bytes) == item_bytes) return;
  const std::size_t full_bytes = std::max(ranks::Exchange::message_bytes, item_bytes);
  stage_bytes_ = round_up(full_bytes + item_bytes + short_item, 4 * kibibyte);
  if (memory_.size() < stages_.size() * stage_bytes_)
    memory_ = Pages::sparse(stages_.size() * stage_bytes_);
  for (std::size_t worker = 0; worker < stages_.size(); ++worker) {
    stages_[worker] = {start_of(worker), start_of(worker) + full_bytes};
  }
}

void Postbox::send(unsigned worker, ranks::Exchange::Receive receive) {
  const std::byte* const items = start_of(worker);
  const std::size_t count =
      static_cast<std::size_t>(std::exchange(stages_[worker].next, start_of(worker)) - items) /
      item_bytes_;
  if (count == 0) return;
  posted_.fetch_add(count, std::memory_order_relaxed);
  const unsigned ranks = job_.world.size();
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * job_.graph.vertex_bytes());
  std::vector<unsigned> owners(count);
  std::vector<std::size_t> sizes(ranks);
  for (std::size_t at = 0; at < count; ++at) {
    std::uint64_t vertex = 0;
    std::memcpy(&vertex, items + at * item_bytes_, sizeof vertex);
    sizes[owners[at] = partition_.owner(vertex & mask)] += item_bytes_;
  }
  std::vector<std::vector<std::byte>> messages(ranks);
  std::vector<std::byte*> ends(ranks);
  for (unsigned rank = 0; rank < ranks; ++rank) {
    if (sizes[rank] > 0) messages[rank].resize(sizes[rank] + short_item);
    ends[rank] = messages[rank].data();
  }
  for (std::size_t at = 0; at < count; ++at) {
    std::byte*& end = ends[owners[at]];
    if (item_bytes_ <= short_item) {
      std::memcpy(end, items + at * item_bytes_, short_item);
    } else {
      std::memcpy(end, items + at * item_bytes_, item_bytes_);
    }
    end += item_bytes_;
  }
  for (unsigned turn = 1; turn <= ranks; ++turn) {
    const unsigned rank = (job_.world.rank() + turn) % ranks;
    if (sizes[rank] == 0) continue;
    messages[rank].resize(sizes[rank]);
    exchange_->send(rank, std::move(messages[rank]), receive);
  }
}

}  // namespace oarlock::graph

namespace oarlock::detail {

MessageStep::MessageStep(graph::Engine& engine, std::size_t value_bytes, Receive receive)
    : vertex_bytes_(engine.vertex_bytes()),
      engine_(engine),
      postbox_(engine.postbox()),
      receive_(std::move(receive)),
      exceptions_at_start_(postbox_ != nullptr ? std::uncaught_exceptions() : 0) {
  if (postbox_ == nullptr) return;
  postbox_->begin(vertex_bytes_ + value_bytes);
  stages_ = postbox_->stages_.data();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory throws here.
MessageStep::~MessageStep() {
  if (postbox_ == nullptr || std::uncaught_exceptions() == exceptions_at_start_) return;
  postbox_->exchange_.reset();
  postbox_->item_bytes_ = 0;
  // They may hold values that were never sent.
  engine_.mirrors().shrink_to(0);
}

void MessageStep::flush(unsigned worker) {
  postbox_->send(worker,
                 [&](unsigned, std::span<const std::byte> items) { receive_(worker, items); });
}

void MessageStep::take_arrivals(unsigned worker) {
  postbox_->exchange_->poll(
      [&](unsigned, std::span<const std::byte> items) { receive_(worker, items); });
}

void MessageStep::visit_mirrors(std::uint64_t mirrored,
                                const std::function<void(unsigned, Range)>& visit) {
  if (postbox_ == nullptr) return;
  const auto sweep = [&](Chunk chunk) {
    postbox_->partition_.own().for_gaps(chunk, [&](Range gap) { visit(chunk.worker, gap); });
  };
  parallel_for(postbox_->job_.team, mirrored, sweep, {.grain = 1024, .name = "send mirrors"});
}

void MessageStep::visit_changes(std::uint64_t mirrored,
                                const std::function<void(unsigned, Range)>& visit) {
  if (postbox_ == nullptr || mirrored == 0) return;
  std::vector<Stage>& stages = postbox_->stages_;
  const auto visit_list = [&](Chunk chunk) {
    for (const std::size_t stage : chunk) {
      for (const std::uint64_t mirror : stages[stage].changed) {
        visit(chunk.worker, {mirror, mirror + 1});
      }
    }
  };
  const auto has_overflowed = [](const Stage& stage) {
    return stage.changed.size() > most_changed;
  };
  if (std::ranges::any_of(stages, has_overflowed)) {
    visit_mirrors(mirrored, visit);
  } else {
    parallel_for(postbox_->job_.team, stages.size(), visit_list, {.name = "send changes"});
  }
  for (Stage& stage : stages) {
    stage.changed.clear();
  }
}

std::uint64_t MessageStep::finish(const std::function<std::uint64_t()>& count) {
  if (postbox_ == nullptr) return count();
  const std::size_t item_bytes = postbox_->item_bytes_;
  const auto receive = [&](unsigned, std::span<const std::byte> items) {
    const auto take = [&](Chunk some) {
      receive_(some.worker, items.subspan(some.first * item_bytes, some.size() * item_bytes));
    };
    parallel_for(postbox_->job_.team, items.size() / item_bytes, take,
                 {.grain = 64, .name = "take messages"});
  };
  // The workers' remainders go together, which makes fewer messages.
  Stage& first = stages_[0];
  for (std::size_t worker = 1; worker < postbox_->stages_.size(); ++worker) {
    std::byte* const start = postbox_->start_of(worker);
    if (stages_[worker].next - start >= first.limit - first.next) postbox_->send(0, receive);
    first.next = std::copy(start, std::exchange(stages_[worker].next, start), first.next);
  }
  postbox_->send(0, receive);
  const ranks::Exchange::Tally tally = postbox_->exchange_->finish(receive, count);
  only_rank_ = tally.only_rank;
  return tally.total;
}

void MessageStep::begin_from(const VertexSubset* frontier) {
  if (postbox_ == nullptr || frontier == nullptr || !postbox_->job_.is_whole_program) return;
  only_rank_ = frontier->only_rank;
  if (only_rank_) postbox_->run_ahead_.begin_step(*only_rank_);
}

std::uint64_t MessageStep::finish_with(VertexSubset& next) {
  std::optional<std::uint64_t> size;
  if (only_rank_) {
    const auto is_empty = [&](std::size_t worker) {
      return stages_[worker].next == postbox_->start_of(worker);
    };
    const bool is_silent =
        std::ranges::all_of(std::views::iota(std::size_t{0}, postbox_->stages_.size()), is_empty);
    size = postbox_->run_ahead_.end_step(is_silent ? std::optional(next.count()) : std::nullopt);
    postbox_->exchange_->restart_clock();
  }
  if (!size) size = finish([&] { return next.count(); });
  next.only_rank = only_rank_;
  return *size;
}

}  // namespace oarlock::detail
