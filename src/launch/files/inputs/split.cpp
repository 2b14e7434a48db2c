// Reads only the start of a file and the surroundings of each cut.
#include "launch/files/inputs/split.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/files/bookkeeping.hpp"
#include "base/text/text.hpp"
#include "base/text/units.hpp"
#include "launch/files/inputs/header.hpp"

namespace oarlock::launch {
namespace {

using namespace std::string_view_literals;

/// A quoted field is found if it ends within this distance of a cut.
constexpr std::uint64_t longest_field_bytes = mebibyte;

void check_is_text(const InputPiece& file, std::string_view start) {
  start = start.substr(0, 4096);
  const auto begins_it = [&](std::string_view magic) { return start.starts_with(magic); };
  if (start.find('\0') != std::string::npos ||
      std::ranges::any_of(std::array{"\x1f\x8b"sv, "\x28\xb5\x2f\xfd"sv, "PAR1\x15"sv},
                          begins_it) ||
      (begins_it("BZh") && start.find("1AY&SY") == 4)) {
    throw_input_error(
        "--split cuts a file at the ends of lines, but {} is compressed or binary; give a folder, "
        "whose files are dealt whole",
        printable(file.source));
  }
}

/// Whether `text` starts between quotes. `text` follows a line break, and has one added at the end
/// of the file. The first quote that can only open a field, or only close one, settles it.
bool starts_in_quotes(std::string_view text, char separator) {
  const auto is_boundary = [&](char letter) {
    return letter == separator || letter == '\n' || letter == '\r';
  };
  bool has_toggled = false;
  for (std::size_t at = text.find('"'); at != text.npos; at = text.find('"', at)) {
    const std::size_t end = text.find_first_not_of('"', at);
    if (end == text.npos) break;
    const char before = at == 0 ? '\n' : text[at - 1];
    const std::size_t quotes = end - std::exchange(at, end) - (before == '\\' ? 1 : 0);
    if (quotes % 2 == 0) continue;
    if (is_boundary(before) != is_boundary(text[end])) return is_boundary(text[end]) != has_toggled;
    has_toggled = !has_toggled;
  }
  // No quoted field is this long, and none is open at the end of a file.
  return has_toggled;
}

/// The start of the first line at or after `at`, which is past the start of the file.
std::uint64_t line_start_from(std::uint64_t at, const InputPiece& text, Files& files) {
  const std::uint64_t end = text.offset + text.bytes;
  for (--at; at < end;) {
    const std::string block = files.read(text.source, at, 16384);
    if (block.empty()) throw_error("{} shrank while it was being split", text.source);
    if (const std::size_t found = block.find('\n'); found != block.npos) return at + found + 1;
    at += block.size();
  }
  return end;
}

/// The start of the first row at or after `at`, which starts a line.
std::uint64_t row_start_from(std::uint64_t at, const InputPiece& text, Files& files,
                             char separator) {
  std::string ahead = files.read(text.source, at, longest_field_bytes);
  if (ahead.size() < longest_field_bytes) ahead += '\n';
  return starts_in_quotes(ahead, separator) ? at + row_bytes(ahead, separator, true) : at;
}

/// The folder's `listing` without the parts that were never committed.
std::vector<InputPiece> committed_pieces(std::vector<InputPiece> listing, Files& files) {
  std::map<std::filesystem::path, const InputPiece*> pieces;
  std::vector<std::filesystem::path> all;
  std::vector<std::filesystem::path> data;
  for (const InputPiece& piece : listing) {
    if (piece.is_folder) continue;
    pieces[all.emplace_back(piece.name)] = &piece;
    if (!starts_with_any(base_name(piece.name), {"_", "."})) data.emplace_back(piece.name);
  }
  const auto text_of = [&](const std::filesystem::path& path) {
    return files.read(pieces[path]->source, 0, pieces[path]->bytes);
  };
  drop_uncommitted(printable(listing[0].source), all, text_of, data);
  const std::set<std::filesystem::path> kept(data.begin(), data.end());
  std::erase_if(listing, [&](const InputPiece& piece) {
    return !piece.is_folder && !kept.contains(piece.name);
  });
  return listing;
}

}  // namespace

Parts split_input(const std::vector<InputPiece>& listing, unsigned ranks,
                  std::optional<Header> header, Files& files) {
  const InputPiece& whole = listing[0];
  if (whole.is_folder) {
    for (const InputPiece& piece : listing)
      refuse_unfinished(printable(parent_of(piece.source)), base_name(piece.name));
    return {deal_files(committed_pieces(listing, files), ranks)};
  }
  const std::string start = files.read(whole.source, 0, longest_field_bytes);
  check_is_text(whole, start);
  if (ranks == 1) return {{{whole}}};
  const TableStart table = read_table_start(whole.source, start, header);
  InputPiece top = whole;
  InputPiece rows = whole;
  top.bytes = rows.offset = rows.target_offset = table.header_bytes;
  rows.bytes -= top.bytes;
  Parts parts{.header_bytes = top.bytes};
  for (const InputPiece& piece : cut_at_lines(rows, ranks, files, table.separator))
    parts.pieces.push_back(top.bytes > 0 ? std::vector{top, piece} : std::vector{piece});
  return parts;
}

std::vector<std::vector<InputPiece>> deal_files(const std::vector<InputPiece>& listing,
                                                unsigned parts) {
  std::vector<InputPiece> files;
  std::ranges::copy_if(listing, std::back_inserter(files), [](const InputPiece& piece) {
    // A partition's folder, such as `_day=1`, is not hidden.
    const auto is_hidden = [](const std::string& part) {
      return part.starts_with('.') || (part.starts_with('_') && part.find('=') == part.npos);
    };
    return !piece.is_folder && std::ranges::none_of(std::filesystem::path(piece.name), is_hidden);
  });
  std::ranges::stable_sort(files, std::greater(), &InputPiece::bytes);

  std::vector<std::vector<InputPiece>> dealt(parts, {listing[0]});
  std::set<std::pair<std::uint64_t, unsigned>> loads;
  for (unsigned part = 0; part < parts; ++part) {
    loads.emplace(0, part);
  }
  for (InputPiece& file : files) {
    const auto [load, part] = loads.extract(loads.begin()).value();
    loads.emplace(load + file.bytes + 1, part);
    dealt[part].push_back(std::move(file));
  }
  return dealt;
}

std::vector<InputPiece> cut_at_lines(const InputPiece& text, unsigned parts, Files& files,
                                     std::optional<char> separator) {
  std::vector<InputPiece> pieces(parts, text);
  std::uint64_t start = text.offset;
  for (unsigned part = 0; part < parts; ++part) {
    const std::uint64_t even =
        text.offset + text.bytes / parts * (part + 1) + text.bytes % parts * (part + 1) / parts;
    std::uint64_t end = start;
    if (even > start) {
      end = line_start_from(even, text, files);
      if (separator) end = row_start_from(end, text, files, *separator);
      end = std::min(end, text.offset + text.bytes);
    }
    pieces[part].offset = start;
    pieces[part].bytes = end - std::exchange(start, end);
  }
  return pieces;
}

}  // namespace oarlock::launch
