// R reads one element or a few hundred at a time, which a window turns into long reads.
#include "arrays/vector.hpp"

#include <cstring>

namespace oarlock::r {

Vector::Vector(std::shared_ptr<Source> source)
    : source_(std::move(source)),
      file_(dynamic_cast<NpyArray*>(source_.get())),
      width_(element_bytes_of(source_->type)) {}

std::byte* Vector::map(bool is_writable) {
  if (data_ == nullptr) {
    if (!may_call_r()) throw Error("take the pointer to a big array before the loop, not in it");
    data_ = mapping_.emplace(source_->region(), source_->bytes()).data();
    count_ = 0;
    std::vector<std::byte>().swap(window_);
  }
  if (is_writable && !may_be_changed_) may_be_changed_ = true;
  return data_;
}

void Vector::read(std::uint64_t first, std::size_t count, std::byte* into) {
  if (stored() == nullptr) {
    std::memcpy(into, map(false) + first * width_, count * width_);
    return;
  }
  if (!may_call_r()) return file_->read(first, count, into);
  while (count > 0) {
    if (find(first) == nullptr) {
      poll_interrupt();
      const std::uint64_t grown = first == first_ + count_ ? 2 * count_ : 0;
      const std::uint64_t wanted =
          std::min<std::uint64_t>({std::max<std::uint64_t>(count, grown), file_->window_elements(),
                                   source_->length - first});
      count_ = 0;
      if (window_.size() < wanted * width_) window_.resize(wanted * width_);
      if (wanted < 64) {
        file_->read(first, wanted, window_.data());
      } else {
        file_->read_in_order(first, wanted, window_.data());
      }
      first_ = first;
      count_ = wanted;
    }
    const std::size_t taken = std::min<std::uint64_t>(count, first_ + count_ - first);
    std::memcpy(into, find(first), taken * width_);
    into += taken * width_;
    first += taken;
    count -= taken;
  }
}

std::unique_ptr<Vector> Vector::duplicate() const {
  auto copy = std::make_unique<Vector>(source_);
  if (is_changed()) {
    copy->map(true);
    mapping_->copy_changes_to(*copy->mapping_);
  }
  return copy;
}

}  // namespace oarlock::r
