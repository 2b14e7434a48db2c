// Gives each piece the narrowest codes that hold its values exactly and keep their order.
#include "table/storage/writer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text/units.hpp"
#include "formats/text/dates.hpp"
#include "oarlock/parallel.hpp"
#include "table/storage/dictionary.hpp"
#include "table/storage/table.hpp"

namespace oarlock::table {
namespace {

/// With other digits, as in `20240315T130500Z` or `15. März 2024`.
bool has_year(std::string_view word) {
  const auto digits = std::ranges::count_if(word, [](char at) { return at >= '0' && at <= '9'; });
  return digits > 4 && (word.find("19") != word.npos || word.find("20") != word.npos);
}

class PieceEncoder {
 public:
  explicit PieceEncoder(const formats::Column& values)
      : values_(values), piece_{.rows = values.size(), .factor = 1} {
    const std::size_t rows = values.size();
    const Kind kind = values.kind;
    present_.reserve(rows);
    for (std::size_t row = 0; row < rows; ++row) {
      if (!values.is_null(row)) present_.push_back(static_cast<std::uint16_t>(row));
    }
    piece_.nulls = rows - present_.size();
    if (present_.empty()) return;
    numbers_.resize(present_.size());
    if (kind == Kind::text) {
      piece_.coding = Coding::word;
      words_ = make_dictionary(values, present_, numbers_);
    } else if (kind == Kind::real) {
      number_reals();
    } else {
      const Key flip = kind == Kind::natural ? INT64_MIN : 0;
      const std::span given = values.values;
      std::ranges::transform(present_, numbers_.begin(), [&](auto at) { return given[at] ^ flip; });
      drop_thousands();
    }
  }

  /// The piece has no offset yet.
  Piece write(std::string& bytes) {
    if (present_.empty()) return piece_;
    const auto [least, greatest] = std::ranges::minmax(numbers_);
    piece_.base = least;
    piece_.top_code = static_cast<std::uint64_t>(greatest) - static_cast<std::uint64_t>(least);
    const std::uint64_t needed = divide_up(std::bit_width(piece_.top_code), 8);
    piece_.width = needed == 0 ? 0 : std::bit_ceil(needed);
    piece_.least = words_.empty() ? piece_.key_of(0) : key_of_prefix(words_.front());
    piece_.greatest =
        words_.empty() ? piece_.key_of(piece_.top_code) : key_of_prefix(words_.back());

    bytes.assign(piece_.dictionary_start(), '\0');
    if (piece_.width == 1) write_codes<1>(bytes.data());
    if (piece_.width == 2) write_codes<2>(bytes.data());
    if (piece_.width == 4) write_codes<4>(bytes.data());
    if (piece_.width == 8) write_codes<8>(bytes.data());
    for (std::size_t row = 0; piece_.has_bitmap() && row < piece_.rows; ++row) {
      char& bits = bytes[piece_.bitmap_start() + row / 8];
      if (values_.is_null(row)) bits = static_cast<char>(bits | 1 << row % 8);
    }
    if (!words_.empty()) append_dictionary(bytes);
    bytes.resize(round_up(bytes.size(), 8));
    piece_.bytes = bytes.size();
    return piece_;
  }

  /// Plain dates such as 2024-01-31 sort as text just as they do as dates, if nothing is among
  /// them.
  bool has_unread_dates() const {
    const std::size_t step = words_.size() / 16 + 1;
    std::size_t dates = 0;
    for (std::size_t at = 0; at < words_.size(); at += step) {
      dates += formats::resembles_date(words_[at]) || has_year(words_[at]) ? step : 0;
    }
    const auto is_plain = [](std::string_view word) {
      return word.size() == 10 && word[4] == '-' && word[7] == '-';
    };
    return dates > 0 && 2 * dates >= words_.size() && !std::ranges::all_of(words_, is_plain);
  }

 private:
  template <std::size_t Width>
  void write_codes(char* codes) const {
    for (std::size_t at = 0; at < present_.size(); ++at) {
      const std::uint64_t code =
          static_cast<std::uint64_t>(numbers_[at]) - static_cast<std::uint64_t>(piece_.base);
      std::memcpy(codes + present_[at] * Width, &code, Width);
    }
  }

  void append_dictionary(std::string& bytes) const {
    std::vector<std::uint32_t> bounds{0};
    for (const std::string_view word : words_) {
      if (word.size() > UINT32_MAX - bounds.back()) throw InputError("a text is too long to store");
      bounds.push_back(bounds.back() + static_cast<std::uint32_t>(word.size()));
    }
    bytes.reserve(bytes.size() + 4 * bounds.size() + bounds.back() + 8);
    bytes.append(reinterpret_cast<const char*>(bounds.data()), 4 * bounds.size());
    for (const std::string_view word : words_) {
      bytes += word;
    }
  }

  /// Timestamps in microseconds are often whole seconds.
  void drop_thousands() {
    const auto is_round = [](Key number) { return number % 1000 == 0; };
    while (piece_.factor < 1'000'000'000 && std::ranges::all_of(numbers_, is_round)) {
      std::ranges::for_each(numbers_, [](Key& number) { number /= 1000; });
      piece_.factor *= 1000;
    }
  }

  /// Prices and measurements are mostly decimal fractions of a few digits.
  void number_reals() {
    const auto fits = [&](const auto& convert) {
      for (std::size_t at = 0; at < present_.size(); ++at) {
        if (!convert(values_.real(present_[at]), numbers_[at])) return false;
      }
      return true;
    };
    for (piece_.factor = 1; piece_.factor <= 10'000'000; piece_.factor *= 10) {
      piece_.coding = Coding::scaled;
      const auto factor = static_cast<double>(piece_.factor);
      const auto scale = [factor](double value, Key& number) {
        if (!(std::abs(value * factor) < 0x1p31)) return false;
        number = static_cast<Key>(value * factor + (value < 0 ? -0.5 : 0.5));
        return static_cast<double>(number) / factor == value;
      };
      if (fits(scale)) return;
    }
    piece_.factor = 1;
    piece_.coding = Coding::single;
    const auto shorten = [](double value, Key& number) {
      const float magnitude = std::isnan(value) ? NAN : static_cast<float>(std::abs(value));
      number = Key{std::bit_cast<std::int32_t>(magnitude)} * (value < 0 ? -1 : 1);
      return std::isnan(value) || magnitude == std::abs(value);
    };
    if (fits(shorten)) return;
    piece_.coding = Coding::key;
    std::ranges::transform(present_, numbers_.begin(),
                           [&](auto row) { return key_of_real(values_.real(row)); });
  }

  const formats::Column& values_;
  Piece piece_;
  /// The rows that are not null, and for each its `base + code`.
  std::vector<std::uint16_t> present_;
  std::vector<Key> numbers_;
  std::vector<std::string_view> words_;
};

}  // namespace

TableWriter::TableWriter(const std::filesystem::path& folder, bool force,
                         const std::vector<formats::Field>& fields,
                         const std::vector<std::filesystem::path>& sources)
    : writer_(folder, force, sources),
      data_(writer_.add_array("data", "u8")),
      pieces_(writer_.add_array("pieces", "i8")) {
  for (const formats::Field& field : fields) {
    columns_.push_back({field});
  }
  data_.verify_by_sector();
  pieces_.set_columns(sizeof(Piece) / 8);
}

void TableWriter::add_segments(std::span<const SegmentValues> segments, Team& team) {
  const std::size_t width = columns_.size();
  std::vector<Piece> pieces(segments.size() * width);
  std::vector<std::string> bytes(pieces.size());
  std::vector<std::uint8_t> have_unread_dates(pieces.size());
  const auto encode = [&](std::size_t at) {
    const formats::Column& values = segments[at / width][at % width];
    if (values.size() - 1 >= most_segment_rows)
      throw_error("a segment cannot have {} rows", values.size());
    PieceEncoder encoder(values);
    pieces[at] = encoder.write(bytes[at]);
    have_unread_dates[at] = encoder.has_unread_dates() ? 1 : 0;
  };
  parallel_for(team, {0, pieces.size()}, encode, {.schedule = Schedule::dynamic});
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    StoredColumn& column = columns_[at % width];
    pieces[at].offset = data_.size_bytes();
    data_.append(std::span(bytes[at]));
    column.bytes += pieces[at].bytes;
    column.piece_bytes = std::max(column.piece_bytes, pieces[at].bytes);
    column.has_unread_dates |= have_unread_dates[at] != 0;
    rows_ += at % width == 0 ? pieces[at].rows : 0;
  }
  pieces_.append(std::span(pieces));
  segments_ += segments.size();
}

void TableWriter::commit(const Json& left_out) {
  Json::List described;
  for (const StoredColumn& column : columns_) {
    described.push_back(column.describe());
  }
  writer_.commit(dataset_kind, dataset_version,
                 Json::Object{{"rows", rows_},
                              {"segments", segments_},
                              {"columns", std::move(described)},
                              {"left_out", left_out}});
}

}  // namespace oarlock::table
