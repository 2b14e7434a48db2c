// Checks a table's manifest, finds its columns, and reads the directory of its pieces.
#include "table/storage/table.hpp"

#include <algorithm>

#include "base/text/text.hpp"
#include "base/text/units.hpp"
#include "store/io/block_reader.hpp"

namespace oarlock::table {
namespace {

std::string suggest_column(const std::string& name, const std::vector<StoredColumn>& columns) {
  const std::string wanted = lower_case(name);
  const auto distance = [&](const StoredColumn& column) {
    const std::string held = lower_case(column.name);
    const bool is_part = wanted.size() > 2 && held.find(wanted) != std::string::npos;
    return std::min(edit_distance(wanted, held), is_part ? std::size_t{2} : SIZE_MAX);
  };
  const StoredColumn& nearest = *std::ranges::min_element(columns, {}, distance);
  if (distance(nearest) <= (wanted.size() + 2) / 3) {
    const bool has_spaces = nearest.name.find(' ') != std::string::npos;
    return fmt::format("did you mean {}{}?", quote(nearest.name),
                       has_spaces ? ", in double quotes" : "");
  }
  std::string names = "there are " + quote(columns.front().name);
  for (std::size_t at = 1; at < std::min<std::size_t>(columns.size(), 30); ++at) {
    names += ", " + quote(columns[at].name);
  }
  return columns.size() > 30 ? names + " and more" : names;
}

}  // namespace

Table::Table(const std::filesystem::path& folder)
    : dataset_(folder, dataset_kind, dataset_version),
      data_(dataset_.array("data")),
      pieces_(dataset_.array("pieces")) {
  try {
    rows_ = dataset_.attributes().at("rows").as_unsigned();
    segments_ = dataset_.attributes().at("segments").as_unsigned();
    for (const Json& described : dataset_.attributes().at("columns").as_list()) {
      columns_.push_back(StoredColumn::from_json(described));
    }
  } catch (const InputError& error) {
    dataset_.throw_damaged(error.what());
  }
  if (columns_.empty() || pieces_->end_offset() - pieces_->offset_of(0) !=
                              segments_ * columns_.size() * sizeof(Piece)) {
    dataset_.throw_damaged("its pieces do not match its columns");
  }
}

const StoredColumn& Table::column(const std::string& name) const {
  const auto exact = std::ranges::find(columns_, name, &StoredColumn::name);
  if (exact != columns_.end()) return *exact;
  const std::string lowered = lower_case(name);
  const auto is_alike = [&](const StoredColumn& column) {
    return lower_case(column.name) == lowered;
  };
  if (std::ranges::count_if(columns_, is_alike) == 1) {
    return *std::ranges::find_if(columns_, is_alike);
  }
  for (const Json& lost : dataset_.attributes().at("left_out").as_list()) {
    if (lower_case(lost.at("name").as_string()) != lowered) continue;
    throw_input_error("the column {} was not imported, since its type is {}", quote(name),
                      printable(lost.at("type").as_string()));
  }
  throw_input_error("there is no column {}; {}", quote(name), suggest_column(name, columns_));
}

std::vector<Piece> Table::read_pieces(std::uint64_t first, std::uint64_t count,
                                      std::uint64_t& bytes_read) const {
  std::vector<Piece> pieces(count * columns_.size());
  const std::uint64_t start = pieces_->offset_of(0) + first * columns_.size() * sizeof(Piece);
  const std::uint64_t bytes = pieces.size() * sizeof(Piece);
  const std::uint64_t lead = start % store::direct_alignment;
  const Pages blocks = Pages::for_direct_reads(round_up(lead + bytes, store::direct_alignment));
  store::read_blocks(*pieces_, start - lead, {blocks.data(), blocks.size()});
  bytes_read += std::min<std::uint64_t>(blocks.size(), pieces_->end_offset() - (start - lead));
  std::memcpy(pieces.data(), blocks.data() + lead, bytes);

  for (std::size_t at = 0; at < pieces.size(); ++at) {
    const Piece& piece = pieces[at];
    if (piece.rows > most_segment_rows || piece.dictionary_start() > piece.bytes ||
        piece.bytes > columns_[at % columns_.size()].piece_bytes ||
        data_->offset_of(0) + piece.offset + piece.bytes > data_->end_offset()) {
      dataset_.throw_damaged("a piece lies outside its data");
    }
  }
  return pieces;
}

Json Table::describe() const {
  Json::List columns;
  for (const StoredColumn& column : columns_) {
    columns.emplace_back(
        Json::Object{{"name", column.name}, {"type", column.type}, {"bytes", column.bytes}});
  }
  return Json::Object{{"dataset", dataset_.folder().string()},
                      {"row_count", rows_},
                      {"columns", std::move(columns)},
                      {"left_out", dataset_.attributes().at("left_out")},
                      {"bytes", dataset_.bytes_on_disk()}};
}

}  // namespace oarlock::table
