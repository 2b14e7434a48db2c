// Opens the parts of an input in turn, and cuts their text at line ends.
#include "formats/input/line_reader.hpp"

#include <algorithm>
#include <ranges>

#include "formats/input/encoding.hpp"

namespace oarlock::formats {
namespace {

/// The positions below `size` that pass `test`. Tallies of one byte let the compiler compare a
/// whole vector at a time, which matters because blocks are counted on one thread.
template <class Test>
std::uint64_t count_positions(std::size_t size, const Test& test) {
  constexpr std::size_t stride = 192;
  std::uint64_t total = 0;
  std::size_t at = 0;
  for (; at + stride <= size; at += stride) {
    std::uint8_t tally = 0;
    for (std::size_t step = 0; step < stride; ++step) {
      tally += test(at + step);
    }
    total += tally;
  }
  for (; at < size; ++at) {
    total += test(at);
  }
  return total;
}

void replace_lone_returns(std::span<char> text) {
  if (std::string_view(text.data(), text.size()).find('\r') == std::string_view::npos) return;
  const auto is_lone = [bytes = text.data()](std::size_t at) -> bool {
    return (bytes[at] == '\r') & (bytes[at + 1] != '\n');
  };
  if (count_positions(text.size() - 1, is_lone) > 0) {
    for (std::size_t at = 0; at + 1 < text.size(); ++at) {
      if (is_lone(at)) text[at] = '\n';
    }
  }
  if (text.back() == '\r') text.back() = '\n';
}

/// The length of the whole lines in `text`. A CR at its very end may be half of a CRLF.
std::size_t whole_lines(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text.find_last_of("\r\n") + 1;
}

/// Up to `bytes` of whole lines, or of the first line if that is longer.
std::string peek_lines(Lookahead& source, std::size_t bytes) {
  std::string_view ahead = source.peek(bytes);
  if (ahead.size() == bytes && whole_lines(ahead) > 0) ahead = ahead.substr(0, whole_lines(ahead));
  std::string text(ahead);
  replace_lone_returns(text);
  return text;
}

}  // namespace

LineLimits LineLimits::within(std::uint64_t memory_bytes, unsigned& slots) {
  // A byte of text gives at most nine in a column, whose vector grows by doubling.
  constexpr std::uint64_t growth = 18;
  LineLimits limits;
  limits.longest_line_bytes = std::clamp(memory_bytes / 16, 256 * kibibyte, 64 * mebibyte);
  limits.block_bytes = std::clamp(memory_bytes / slots / growth / 2, 16 * kibibyte, 256 * kibibyte);
  // Long lines are few, and the pages of a buffer count only once they are used.
  const std::uint64_t slot_bytes = growth * limits.block_bytes + 256 * kibibyte;
  slots = static_cast<unsigned>(std::clamp<std::uint64_t>(memory_bytes / slot_bytes, 1, slots));
  return limits;
}

LineReader::LineReader(Input& input, const LineLimits& limits, const TableOptions& options)
    : input_(input),
      limits_(limits),
      encoding_(options.encoding),
      skipped_lines_(options.skip_lines.value_or(0)) {
  open(0);
}

LineReader::LineReader(const LineReader& other, std::size_t part)
    : input_(other.input_), encoding_(other.encoding_), skipped_lines_(other.skipped_lines_) {
  open(part);
}

std::string LineReader::name(Place place) const {
  return fmt::format("{}:{}", input_.parts()[place.part].name, name_of_line(place.line));
}

void LineReader::open(std::size_t part) {
  source_ = decode_text(input_.open(part), input_.parts()[part].name, encoding_);
  place_ = {.part = part};
  skip_to(skipped_lines_ + 1);
}

bool LineReader::find_text() {
  while (source_->peek(1).empty()) {
    if (!open_next()) return false;
  }
  return true;
}

bool LineReader::open_next() {
  if (share_ == nullptr) {
    if (place_.part + 1 == input_.parts().size()) return false;
    open(place_.part + 1);
    return true;
  }
  if (stretches_.empty() || is_entering_) return false;
  open(stretches_.front().part);
  is_entering_ = true;
  if (rows_.enter_part) rows_.enter_part();
  is_entering_ = false;
  narrow_to(stretches_.front());
  stretches_.pop_front();
  return true;
}

void LineReader::keep_to(InputShare& share, Rows rows) {
  share_ = &share;
  rows_ = std::move(rows);
  stretches_.clear();
  Stretch present{place_.part};
  for (const Stretch& stretch : share.stretches_of(input_)) {
    if (stretch.part == place_.part) present = stretch;
    if (stretch.part > place_.part) stretches_.push_back(stretch);
  }
  narrow_to(present);
}

void LineReader::narrow_to(const Stretch& stretch) {
  const Part& part = input_.parts()[stretch.part];
  if (share_->count == 1 || (stretch.first == 0 && stretch.last == part.bytes)) return;
  if (stretch.first == stretch.last || !source_->is_verbatim()) {
    if (!stretch.has_middle_of(part)) source_ = std::make_unique<Lookahead>(nullptr);
    return;
  }
  const std::uint64_t top = source_->position();
  const auto cut_at = [&](std::uint64_t at) { return at <= top ? top : row_start_from(at); };
  const std::uint64_t first = cut_at(stretch.first);
  const std::uint64_t last = stretch.last < part.bytes ? cut_at(stretch.last) : part.bytes;
  if (first > last) throw BadCut();
  source_ = decode_cut_text(input_.open(stretch.part, first, last));
  ends_at_cut_ = last < part.bytes;
  if (stretch.first > 0) {
    share_->ends.first_part = stretch.part;
    place_.line = first_line_after_cut;
  }
  if (stretch.last < part.bytes) {
    share_->ends.last_part = stretch.part;
    share_->ends.last_lines = stretch.first > 0 ? 0 : place_.line - 1;
  }
}

/// A guess, which the reader of the text before it will check.
std::uint64_t LineReader::row_start_from(std::uint64_t offset) {
  constexpr std::size_t searched_bytes = sample_bytes / 2;
  const std::uint64_t end = input_.parts()[place_.part].bytes;
  for (std::uint64_t at = offset - 1; at < end; at += searched_bytes) {
    const std::unique_ptr<Lookahead> source = input_.open(place_.part, at, end);
    const std::string_view text = source->peek(sample_bytes);
    std::optional<std::size_t> first_line;
    for (std::size_t line_end = text.find_first_of("\r\n"); line_end < searched_bytes;
         line_end = text.find_first_of("\r\n", line_end + 1)) {
      if (text.substr(line_end).starts_with("\r\n")) continue;
      if (!rows_.start_in || rows_.start_in(text.substr(line_end + 1))) return at + line_end + 1;
      if (!first_line) first_line = line_end + 1;
    }
    if (first_line) return at + *first_line;
  }
  return end;
}

Sample LineReader::sample(std::size_t bytes) {
  find_text();
  Sample sample{.text = peek_lines(*source_, bytes), .place = place_};
  const bool ends_part = source_->peek(bytes).size() < bytes;
  sample.whole = ends_part && place_.part + 1 == input_.parts().size();
  sample.before_long_line = !ends_part && sample.text.size() < bytes / 2;
  return sample;
}

Sample LineReader::sample_part(std::size_t part, std::size_t bytes) const {
  if (!input_.can_reopen(part)) return {};
  const LineReader other(*this, part);
  return {.text = peek_lines(*other.source_, bytes), .place = other.place_};
}

bool LineReader::is_at_margin() {
  if (ends_at_cut_) return false;
  for (const std::size_t bytes : {std::size_t{64}, sample_bytes}) {
    if (source_->peek(bytes).find_first_not_of(margin_letters) != std::string_view::npos) {
      return false;
    }
  }
  return source_->peek(sample_bytes).size() < sample_bytes;
}

void LineReader::skip_to(std::uint64_t line) {
  while (place_.line < line) {
    const std::string ahead = peek_lines(*source_, sample_bytes);
    if (ahead.empty()) return;
    std::string_view rest = ahead;
    while (place_.line < line && !rest.empty()) {
      take_line(rest);
      if (ahead.ends_with('\n') || !rest.empty()) ++place_.line;
    }
    source_->skip(ahead.size() - rest.size());
  }
}

std::size_t LineReader::cut_inside_line(std::string_view text) const {
  const std::size_t cut = cut_long_lines_ ? text.find_last_of(" \t") + 1 : 0;
  if (cut == 0) {
    fail(place_,
         "the line is longer than {}, or a quote is not closed; raise --memory, or pass --quotes "
         "none",
         format_size(limits_.longest_line_bytes));
  }
  return cut;
}

std::optional<Block> LineReader::next(std::span<char> buffer) {
  if (!inside_line_ && !find_text()) return std::nullopt;
  std::size_t size = 0;
  std::size_t cut = 0;
  QuotedSpans quoted;
  while (cut == 0) {
    const std::size_t wanted =
        std::min(std::max(limits_.block_bytes, size), limits_.longest_line_bytes - size);
    const std::size_t got = source_->read(buffer.subspan(size, wanted));
    size += got;
    if (got < wanted && (size == 0 || buffer[size - 1] != '\n')) buffer[size++] = '\n';
    const std::string_view text(buffer.data(), size);
    cut = got < wanted ? size : whole_lines(text);
    if (find_quoted_) quoted = find_quoted_(text.substr(0, cut));
    if (got < wanted && ends_at_cut_ && !quoted.empty() && quoted.back().second >= cut)
      throw BadCut();
    if (got < wanted) break;
    for (const auto& [start, end] : quoted | std::views::reverse) {
      if (start < cut && cut <= end) cut = text.substr(0, start).find_last_of("\r\n") + 1;
    }
    if (cut == 0 && size == limits_.longest_line_bytes) cut = cut_inside_line(text);
  }
  source_->put_back({buffer.data() + cut, size - cut});
  std::size_t unquoted = 0;
  for (const auto& [start, end] : quoted) {
    if (end >= cut) break;
    replace_lone_returns(buffer.subspan(unquoted, start - unquoted));
    unquoted = end;
  }
  replace_lone_returns(buffer.subspan(unquoted, cut - unquoted));

  const Block block{.text = {buffer.data(), cut}, .place = place_};
  inside_line_ = !block.text.ends_with('\n');
  const auto lines = count_positions(cut, [&](std::size_t at) { return buffer[at] == '\n'; });
  place_.line += lines;
  if (share_ != nullptr && share_->ends.last_part == place_.part) share_->ends.last_lines += lines;
  return block;
}

}  // namespace oarlock::formats
