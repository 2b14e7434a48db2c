// Checks an array's type and shape, and widens its values for the kernels.
#include "kmeans/points.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/buffer.hpp"
#include "base/text/units.hpp"
#include "formats/half.hpp"
#include "store/datasets/dataset.hpp"
#include "store/io/block_reader.hpp"

namespace oarlock::kmeans {
namespace {

template <class Stored, class Real>
void convert(const std::byte* stored, std::size_t count, std::byte* room) {
  auto* const values = reinterpret_cast<Real*>(room);
  for (std::size_t at = 0; at < count; ++at) {
    Stored value;
    std::memcpy(&value, stored + at * sizeof value, sizeof value);
    using Exact = std::conditional_t<std::is_same_v<Stored, formats::Half>, float, Stored>;
    values[at] = static_cast<Real>(static_cast<Exact>(value));
  }
}

struct StoredType {
  std::string_view name;
  bool is_wide;
  void (*decoder)(const std::byte*, std::size_t, std::byte*);
  void (*wide_decoder)(const std::byte*, std::size_t, std::byte*);
};

template <class Stored, class Real>
constexpr StoredType stored_as(std::string_view name) {
  return {name, std::is_same_v<Real, double>, convert<Stored, Real>, convert<Stored, double>};
}

constexpr std::array stored_types{
    stored_as<float, float>("f4"),          stored_as<double, double>("f8"),
    stored_as<formats::Half, float>("f2"),  stored_as<std::uint8_t, float>("b1"),
    stored_as<std::uint8_t, float>("u1"),   stored_as<std::int8_t, float>("i1"),
    stored_as<std::uint16_t, float>("u2"),  stored_as<std::int16_t, float>("i2"),
    stored_as<std::uint32_t, double>("u4"), stored_as<std::int32_t, double>("i4"),
    stored_as<std::uint64_t, double>("u8"), stored_as<std::int64_t, double>("i8")};

}  // namespace

bool normalise(std::span<double> row) {
  const auto square_of_row = [&] {
    return std::transform_reduce(row.begin(), row.end(), row.begin(), 0.0);
  };
  double square = square_of_row();
  if (square < 0x1p-900 || square > 0x1p900) {
    const double largest =
        std::abs(std::ranges::max(row, {}, [](double of) { return std::abs(of); }));
    if (largest == 0) return false;
    std::ranges::for_each(row, [&](double& value) { value /= largest; });
    square = square_of_row();
  }
  std::ranges::for_each(row, [factor = 1 / std::sqrt(square)](double& value) { value *= factor; });
  return true;
}

std::size_t check_points_header(const formats::NpyHeader& header, const std::string& name) {
  if (std::ranges::count(stored_types, header.type, &StoredType::name) == 0) {
    throw_input_error("{} holds {} numbers; save real ones, such as x.astype('float64')", name,
                      header.type.starts_with('c') ? "complex" : "extended");
  }
  if (header.shape.empty() || header.shape.size() > 2) {
    throw_input_error("{} has {} axes, and needs a row for each point; save x.reshape({})", name,
                      header.shape.size(), header.shape.empty() ? "1, 1" : "len(x), -1");
  }
  if (header.elements == 0) {
    throw_input_error("{} holds no points: its shape is ({}); check the step that wrote it", name,
                      fmt::join(header.shape, ", "));
  }
  return header.elements / header.shape[0];
}

Points::Points(const std::filesystem::path& path, const std::string& name)
    : name_(printable(name.empty() ? path.string() : name)) {
  if (store::Dataset::is_dataset(path)) {
    const store::Dataset dataset(path, dataset_kind, dataset_version);
    array_ = dataset.array("points");
    name_ = dataset.attributes().at("source").as_string();
    for (const Json& column : dataset.attributes().at("columns").as_list()) {
      column_names_.push_back(column.as_string());
    }
  } else {
    array_ = std::make_shared<const store::ArrayFile>(path);
  }
  columns_ = check_points_header(array_->header(), name_);
  rows_ = array_->header().shape[0];
  stored_rows_ = rows_;
  choose_decoder();
}

Points::Points(World& world, const std::filesystem::path& part, unsigned position)
    : array_(std::make_shared<const store::ArrayFile>(part)), is_part_(true), name_("the points") {
  formats::NpyHeader whole = array_->header();
  const std::uint64_t own = whole.shape.at(0);
  const std::uint64_t width = whole.shape.at(1);
  std::uint64_t first = 0;
  struct Part {
    std::uint64_t position;
    std::uint64_t rows;
  };
  for (const auto [other, rows] : world.all_gather(Part{position, own})) {
    rows_ += rows;
    first += other < position ? rows : 0;
  }
  stored_rows_ = {first, first + own};
  whole.shape[0] = rows_;
  whole.elements = rows_ * width;
  columns_ = check_points_header(whole, name_);
  choose_decoder();
}

void Points::choose_decoder() {
  const formats::NpyHeader& header = array_->header();
  const StoredType& type = *std::ranges::find(stored_types, header.type, &StoredType::name);
  is_wide_ = type.is_wide;
  const bool is_native = header.type == "f4" || header.type == "f8";
  if (!is_native || header.data_offset % header.element_bytes != 0) decoder_ = type.decoder;
  if (metric_ != Metric::cosine) return;
  is_wide_ = true;
  decoder_ = type.wide_decoder;
}

Points Points::under(Metric metric) const {
  Points copy = *this;
  copy.metric_ = metric;
  copy.choose_decoder();
  return copy;
}

std::size_t Points::decoded_row_bytes() const {
  return decoder_ == nullptr ? 0 : columns_ * (is_wide_ ? sizeof(double) : sizeof(float));
}

PointRows Points::decode(const std::byte* stored, Range rows, std::byte* room) const {
  const std::size_t count = rows.size();
  if (metric_ == Metric::cosine) {
    for (std::size_t row = 0; row < count; ++row) {
      std::byte* const decoded = room + row * decoded_row_bytes();
      decoder_(stored + row * row_bytes(), columns_, decoded);
      const std::span values(reinterpret_cast<double*>(decoded), columns_);
      if (!normalise(values)) {
        throw_input_error(
            "{}: row {} (counted from 0) is all zeros, and so has no direction for --metric "
            "cosine; remove the row",
            name_, rows.first + row);
      }
      if (!std::isnan(values[0])) continue;
      // Scaling has spread the bad value over its row.
      decoder_(stored + row * row_bytes(), columns_, decoded);
      check_finite({values.data(), 1, columns_}, rows.first + row);
    }
  } else if (decoder_ != nullptr) {
    decoder_(stored, count * columns_, room);
  }
  const std::byte* const values = decoder_ != nullptr ? room : stored;
  if (is_wide_) return {reinterpret_cast<const double*>(values), count, columns_};
  return {reinterpret_cast<const float*>(values), count, columns_};
}

Matrix Points::read(std::uint64_t first, std::size_t count) const {
  const std::size_t lead = offset_of(first) % store::direct_alignment;
  const Pages stored =
      Pages::for_direct_reads(round_up(lead + count * row_bytes(), store::direct_alignment));
  store::read_blocks(*array_, offset_of(first) - lead, {stored.data(), stored.size()});
  const Pages room(count * decoded_row_bytes());
  const PointRows rows = decode(stored.data() + lead, {first, first + count}, room.data());
  check_finite(rows, first);
  Matrix matrix(count, columns_);
  for (std::size_t row = 0; row < count; ++row) {
    rows.copy_row(row, matrix.row(row));
  }
  return matrix;
}

void Points::check_finite(const PointRows& rows, std::uint64_t first) const {
  const auto check = [&](const auto* values) {
    for (std::size_t at = 0; at < rows.count * columns_; ++at) {
      if (std::isfinite(values[at])) continue;
      throw_input_error(
          "{}: row {}, column {} (counted from 0) is {}, and every value must be a finite number; "
          "fill it in, or remove the row",
          name_, first + at / columns_, at % columns_, std::isnan(values[at]) ? "NaN" : "infinite");
    }
  };
  std::visit(check, rows.values);
}

void Points::throw_overflow() const {
  throw_input_error("the squared distances in {} overflow float64; scale the points down", name_);
}

}  // namespace oarlock::kmeans
