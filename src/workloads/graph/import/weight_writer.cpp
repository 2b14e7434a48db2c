// Checks, narrows and widens weights.
#include "graph/import/weight_writer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace oarlock::graph {
namespace {

constexpr std::size_t batch_weights = 2048;

bool is_float(double weight) {
  return std::abs(weight) <= std::numeric_limits<float>::max() &&
         static_cast<float>(weight) == weight;
}

}  // namespace

void WeightWriter::append(std::span<const double> weights) {
  has_negative_ = has_negative_ || std::ranges::any_of(weights, [](double w) { return w < 0; });
  if (!wide_ && !std::ranges::all_of(weights, is_float)) widen();
  if (wide_) {
    if (std::ranges::any_of(weights, [](double weight) { return std::isinf(weight); })) {
      throw_input_error(
          "the weights of a repeated edge add up to more than a double holds; scale them down, or "
          "pass --duplicates min");
    }
    array_->append(weights);
    return;
  }
  std::array<float, batch_weights> floats;
  for (std::size_t done = 0; done < weights.size(); done += floats.size()) {
    const std::size_t count = std::min(floats.size(), weights.size() - done);
    std::copy_n(weights.data() + done, count, floats.data());
    array_->append(std::span(floats).first(count));
  }
}

void WeightWriter::widen() {
  store::ArrayWriter& narrow = *std::exchange(array_, &dataset_.add_array(name_, "f8"));
  const std::uint64_t written = narrow.size_bytes() / sizeof(float);
  std::array<float, batch_weights> floats;
  for (std::uint64_t done = 0; done < written; done += floats.size()) {
    const auto batch = std::span(floats).first(std::min(floats.size(), written - done));
    narrow.read_back(done * sizeof(float), std::as_writable_bytes(batch));
    for (const double weight : batch) {
      array_->push(weight);
    }
  }
  dataset_.drop_array(narrow);
  wide_ = true;
}

}  // namespace oarlock::graph
