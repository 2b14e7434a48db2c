// Blocks are chained and marks are thinned out, so a run takes little memory however long it is.
#include "table/groups/runs.hpp"

#include <algorithm>

namespace oarlock::table {
namespace {

constexpr std::size_t most_marks = 256;
/// A mark that has been cut to this is still below a splitter only if its whole key is, since no
/// splitter is longer.
constexpr std::size_t mark_key_bytes = 128;

}  // namespace

void RunBlock::read(store::Spill& spill, store::Extent extent) {
  bytes_.resize(extent.bytes);
  spill.read(extent.address, std::as_writable_bytes(std::span(bytes_)));
}

RunBlock::Header RunBlock::header() const {
  Header header{};
  std::memcpy(static_cast<void*>(&header), bytes_.data(), sizeof header);
  return header;
}

void RunBlock::each_group(GroupVisit visit, std::uint64_t most) const {
  const char* from = first_group();
  for (std::uint64_t left = std::min(most, groups()); left > 0; --left) {
    const std::string_view key = take_sized(from);
    visit(key, take_sized(from));
  }
}

void RunWriter::add(std::string_view key, std::string_view packed) {
  const std::size_t most =
      key.size() + packed.size() + 2 * most_varint_bytes + States::packed_slack;
  if (groups_ > 0 && size_ + most > run_block_bytes) end_block();
  if (block_.size() < size_ + most) block_.resize(std::max(size_ + most, run_block_bytes));
  size_ =
      static_cast<std::size_t>(put_sized(put_sized(&block_[size_], key), packed) - block_.data());
  ++groups_;
}

void RunWriter::end_block() {
  const store::Extent extent = spill_.reserve(size_ + States::packed_slack);
  run_.bytes += extent.bytes;
  run_.largest_block_bytes = std::max(run_.largest_block_bytes, extent.bytes);
  if (blocks_++ % blocks_per_mark_ == 0) {
    const char* first = block_.data() + sizeof(RunBlock::Header);
    run_.marks.push_back({std::string(take_sized(first).substr(0, mark_key_bytes)), extent});
  }
  if (run_.marks.size() == most_marks) {
    std::erase_if(run_.marks,
                  [&](const Run::Mark& mark) { return (&mark - run_.marks.data()) % 2 != 0; });
    blocks_per_mark_ *= 2;
  }
  write_previous(extent);
  previous_.swap(block_);
  previous_extent_ = extent;
  previous_groups_ = std::exchange(groups_, 0);
  size_ = sizeof(RunBlock::Header);
}

void RunWriter::write_previous(store::Extent next) {
  if (previous_groups_ == 0) return;
  const RunBlock::Header header{next, previous_groups_};
  std::memcpy(previous_.data(), &header, sizeof header);
  spill_.write(previous_extent_.address, bytes_of(previous_).first(previous_extent_.bytes));
}

Run RunWriter::finish() {
  if (groups_ > 0) end_block();
  write_previous({});
  return std::move(run_);
}

bool RunBlocks::read(RunBlock& block) {
  for (; next_.bytes == 0; runs_ = runs_.subspan(1)) {
    if (runs_.empty()) return false;
    if (!runs_.front().marks.empty()) next_ = runs_.front().marks.front().block;
  }
  block.read(spill_, next_);
  spill_.release(std::exchange(next_, block.next()));
  return true;
}

std::vector<std::string> choose_splitters(std::span<const Run> runs, std::size_t count) {
  std::vector<std::pair<std::string_view, double>> keys;
  for (const Run& run : runs) {
    for (const Run::Mark& mark : run.marks) {
      keys.emplace_back(mark.key,
                        static_cast<double>(run.bytes) / static_cast<double>(run.marks.size()));
    }
  }
  return choose_splitters(std::move(keys), count);
}

std::vector<std::string> choose_splitters(std::vector<std::pair<std::string_view, double>> keys,
                                          std::size_t count) {
  std::ranges::sort(keys);
  double total = 0;
  for (const auto& [key, bytes] : keys) {
    total += bytes;
  }
  std::vector<std::string> splitters;
  double before = 0;
  for (const auto& [key, bytes] : keys) {
    const double due =
        total * static_cast<double>(splitters.size() + 1) / static_cast<double>(count + 1);
    const std::string_view last = splitters.empty() ? keys.front().first : splitters.back();
    if (before >= due && key != last && splitters.size() < count) splitters.emplace_back(key);
    before += bytes;
  }
  return splitters;
}

}  // namespace oarlock::table
