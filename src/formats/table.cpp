// What all kinds of table share: the columns that come from folders' names, and the guesses' note.
#include "formats/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace oarlock::formats {
namespace {

/// Hive writes a letter that a folder's name cannot have as `%2F`.
std::string unescape_folder(std::string_view name) {
  std::string text;
  for (std::size_t at = 0; at < name.size(); ++at) {
    unsigned code = 0;
    const std::string_view digits = name.substr(at + 1, 2);
    const bool is_escape =
        name[at] == '%' && digits.size() == 2 &&
        std::from_chars(digits.begin(), digits.end(), code, 16).ptr == digits.end();
    text += is_escape ? static_cast<char>(code) : name[at];
    at += is_escape ? 2 : 0;
  }
  return text;
}

/// Only what reads back as it was written is an integer or a date.
Spelling spelling_of_folders(std::span<const std::optional<std::string>> values) {
  const auto all = [&](const auto& test) {
    return std::ranges::all_of(values, [&](const auto& value) { return !value || test(*value); });
  };
  if (all([](std::string_view value) { return parse_plain_integer(value).has_value(); })) {
    return {Kind::integer};
  }
  const auto is_date = [](std::string_view value) {
    return value.size() == 10 && value[4] == '-' && Spelling{Kind::date}.parse(value);
  };
  return {all(is_date) ? Kind::date : Kind::text};
}

Kind kind_as(Kind own, ColumnRequest::As as) {
  if (as == ColumnRequest::As::own) return own;
  return as == ColumnRequest::As::real ? Kind::real : own == Kind::integer ? own : Kind::text;
}

}  // namespace

Place Batch::place_of(std::size_t row) const {
  const auto after =
      std::ranges::upper_bound(lines, row, {}, [](auto& entry) { return entry.first; });
  return {part, std::prev(after)->second + row - std::prev(after)->first};
}

std::vector<std::string> SourceTable::names() const {
  std::vector<std::string> names;
  std::ranges::transform(fields_, std::back_inserter(names), &Field::name);
  return names;
}

std::string SourceTable::describe_column(std::size_t column) const {
  if (fields_[column].name.empty()) return fmt::format("column {}", column + 1);
  return fmt::format("column {} ({})", column + 1, quote(fields_[column].name));
}

void SourceTable::set_fields(std::vector<Field> stored, const Input* input) {
  input_ = input;
  fields_ = std::move(stored);
  stored_columns_ = fields_.size();
  for (std::size_t part = 0; input != nullptr && part < input->parts().size(); ++part) {
    for (const std::filesystem::path& folder : input->parts()[part].partition) {
      const std::string& text = folder.native();
      if (text.empty()) continue;
      const std::string name = unescape_folder(text.substr(0, text.find('=')));
      const std::string value = text.substr(text.find('=') + 1);
      const auto column = static_cast<std::size_t>(std::ranges::find(fields_, name, &Field::name) -
                                                   fields_.begin());
      if (column < stored_columns_) continue;
      if (column == fields_.size()) {
        fields_.push_back({name});
        partitions_.emplace_back(input->parts().size());
      }
      if (value == "__HIVE_DEFAULT_PARTITION__") continue;
      partitions_[column - stored_columns_][part] = unescape_folder(value);
    }
  }
  for (std::size_t at = 0; at < partitions_.size(); ++at) {
    Field& field = fields_[stored_columns_ + at];
    field = spelling_of_folders(partitions_[at]).field(field.name);
  }
}

std::vector<Field> SourceTable::select(std::vector<ColumnRequest> requests, Surplus surplus) {
  requests_ = requests;
  std::erase_if(requests,
                [&](const ColumnRequest& request) { return request.column >= stored_columns_; });
  std::vector<Field> chosen = select_stored(std::move(requests), surplus);
  for (std::size_t at = 0; at < requests_.size(); ++at) {
    if (requests_[at].column < stored_columns_) continue;
    const Field& field = fields_[requests_[at].column];
    chosen.insert(chosen.begin() + static_cast<std::ptrdiff_t>(at),
                  Spelling{kind_as(field.kind, requests_[at].as)}.field(field.name));
  }
  if (!guesses_.empty()) {
    job_.note(fmt::format("{}: assuming {}", name_, fmt::join(std::exchange(guesses_, {}), ", ")));
  }
  return chosen;
}

void SourceTable::add_partition_columns(Batch& batch) const {
  for (std::size_t at = 0; at < requests_.size() && !partitions_.empty(); ++at) {
    const ColumnRequest& request = requests_[at];
    if (request.column < stored_columns_) continue;
    const std::optional<std::string>& text =
        partitions_[request.column - stored_columns_][batch.part];
    Column column{kind_as(fields_[request.column].kind, request.as)};
    const auto value =
        text ? Spelling{.kind = column.kind, .takes_codes = true}.parse(*text) : std::nullopt;
    if (text ? !value && column.kind != Kind::text
             : request.presence == ColumnRequest::Presence::required) {
      throw_input_error("{}: its folder gives no {} for {}", input_->parts()[batch.part].name,
                        text ? "number" : "value", describe_column(request.column));
    }
    for (std::size_t row = 0; row < batch.rows; ++row) {
      if (!text) {
        column.add_null();
      } else if (column.kind == Kind::text) {
        column.add_text(*text);
      } else {
        column.values.push_back(value.value_or(0));
      }
    }
    batch.columns.insert(batch.columns.begin() + static_cast<std::ptrdiff_t>(at),
                         std::move(column));
  }
}

bool SourceTable::read(const Receiver& receiver) {
  const auto parallel = [&](Batch& batch, unsigned slot) {
    add_partition_columns(batch);
    if (receiver.in_parallel) receiver.in_parallel(batch, slot);
  };
  try {
    read_stored(parallel, receiver.in_order);
  } catch (const Misfit&) {
    return false;
  }
  if (input_ != nullptr) input_->check_listing();
  return true;
}

}  // namespace oarlock::formats
