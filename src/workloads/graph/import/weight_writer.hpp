// Writes an array of weights as floats, and turns it into doubles if one of them needs that.
#pragma once

#include <span>
#include <string>

#include "store/dataset_writer.hpp"

namespace oarlock::graph {

class WeightWriter {
 public:
  WeightWriter(store::DatasetWriter& dataset, std::string name)
      : dataset_(dataset), name_(std::move(name)), array_(&dataset.add_array(name_, "f4")) {}

  /// Throws InputError for an infinity, which only a sum of repeated edges can be.
  void append(std::span<const double> weights);

  bool has_negative() const { return has_negative_; }

 private:
  void widen();

  store::DatasetWriter& dataset_;
  std::string name_;
  store::ArrayWriter* array_;
  bool wide_ = false;
  bool has_negative_ = false;
};

}  // namespace oarlock::graph
