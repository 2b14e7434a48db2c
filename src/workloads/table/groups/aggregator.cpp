// Works a column at a time, on batches that stay in the first cache.
#include "table/groups/aggregator.hpp"

#include <algorithm>

#include "table/groups/totals.hpp"

namespace oarlock::table {
namespace {

/// A null counts as one code more. 0 if there are too many to list.
std::size_t count_combinations(const Query& query, Segment segment, std::size_t most) {
  std::size_t combinations = 1;
  for (const std::size_t key : query.keys) {
    if (segment[key].top_code >= most) return 0;
    combinations *= segment[key].top_code + 2;
    if (combinations > most) return 0;
  }
  return combinations;
}

/// `keys` grows as far as it must. Returns the new end.
std::size_t append_key_of_row(std::string& keys, std::size_t end, const PieceView& piece,
                              std::size_t row) {
  const bool is_null = piece.is_null(row);
  const bool is_text = piece.coding == Coding::word && !is_null;
  const std::uint64_t code = is_null ? 0 : piece.code_of(row);
  const std::size_t most =
      end + (is_text ? most_key_bytes(piece.word(code)) : most_number_key_bytes) + key_slack;
  if (keys.size() < most) keys.resize(2 * most);
  const char* const last = is_null   ? put_null_key(&keys[end])
                           : is_text ? put_text_key(&keys[end], piece.word(code))
                                     : put_number_key(&keys[end], piece.key_of(code));
  return static_cast<std::size_t>(last - keys.data());
}

/// The most that one of the segment's rows can add to the groups.
std::size_t most_group_bytes(const Query& query, Segment segment) {
  std::size_t bytes = States::bytes_of_group(query) + 1;
  for (const std::size_t key : query.keys) {
    bytes += most_number_key_bytes + segment[key].longest_word();
  }
  for (const Aggregate& wanted : query.aggregates) {
    if (wanted.function >= Function::min) bytes += segment[wanted.column].longest_word();
  }
  return bytes;
}

bool is_real_sum(const Query& query, const Aggregate& wanted) {
  return (wanted.function == Function::sum || wanted.function == Function::mean) &&
         query.columns[wanted.column].kind == Kind::real;
}

/// Rows count as the values of a column without nulls.
PieceView piece_of(const Aggregate& wanted, Segment segment) {
  return wanted.function == Function::count_rows ? PieceView{} : segment[wanted.column];
}

}  // namespace

Aggregator::Aggregator(const Merger& merger, std::uint64_t most_bytes)
    : merger_(merger), query_(merger.query), groups_(query_, most_bytes), runs_(merger) {}

void Aggregator::flush() {
  RunWriter writer(merger_.spill);
  std::uint32_t count = 0;
  groups_.drain([&](std::string_view key, std::string_view packed) {
    if (++count % 4096 == 0) merger_.console.poll();
    writer.add(key, packed);
  });
  runs_.add(writer.finish());
  std::ranges::fill(known_, 0);
}

RunStack& Aggregator::finish() {
  flush();
  return runs_;
}

void Aggregator::add(Segment segment, Rows rows) {
  if (rows.empty()) return;
  known_.assign(count_combinations(query_, segment, std::min(most_segment_rows, 16 * rows.size())),
                0);
  // The groups can be flushed only between batches, or after a dense segment.
  const std::size_t group_bytes = query_.keys.empty() ? 1 : most_group_bytes(query_, segment);
  const std::size_t most_rows =
      std::clamp<std::size_t>(512 * kibibyte / group_bytes, 1, batch_rows);
  // The budget must have no say in this, since it shapes the digits that a RealSum drops. Nor is
  // it for a query that a GPU may run.
  const bool is_dense = !query_.keys.empty() && !known_.empty() &&
                        known_.size() <= std::min(GroupTable::spare_groups, rows.size() / 8) &&
                        known_.size() * group_bytes <= mebibyte;
  if (is_dense) begin_dense(segment);
  while (!rows.empty()) {
    const Rows batch = rows.first(std::min(most_rows, rows.size()));
    rows = rows.subspan(batch.size());
    if (known_.empty()) {
      look_up(segment, batch, row_groups_.data());
    } else if (!query_.keys.empty()) {
      find_by_codes(segment, batch);
    }
    for (std::size_t at = 0; is_dense && at < batch.size(); ++at) {
      ++combination_rows_[combinations_[at]];
    }
    for (std::size_t at = 0; at < query_.aggregates.size(); ++at) {
      const PieceView piece = piece_of(query_.aggregates[at], segment);
      if (!is_dense || !add_dense(at, piece, batch)) tally(at, piece, batch);
    }
    if (is_dense && rows.empty()) end_dense(segment);
    if ((!is_dense || rows.empty()) && groups_.is_full()) flush();
  }
}

void Aggregator::look_up(Segment segment, Rows rows, std::uint32_t* groups) {
  constexpr std::size_t most_keys = 64;
  while (!rows.empty()) {
    for (const std::size_t key : query_.keys) {
      segment[key].prefetch_words(rows.first(std::min(most_keys, rows.size())));
    }
    std::array<std::size_t, most_keys + 1> ends;
    ends[0] = 0;
    std::size_t count = 0;
    for (; count < std::min(most_keys, rows.size()) && ends[count] < run_block_bytes; ++count) {
      std::size_t end = ends[count];
      for (const std::size_t key : query_.keys) {
        end = append_key_of_row(keys_, end, segment[key], rows[count]);
      }
      ends[count + 1] = end;
    }
    std::array<std::string_view, most_keys> keys;
    for (std::size_t at = 0; at < count; ++at) {
      keys[at] = {keys_.data() + ends[at], ends[at + 1] - ends[at]};
    }
    groups_.find({keys.data(), count}, groups);
    groups += count;
    rows = rows.subspan(count);
  }
}

void Aggregator::find_by_codes(Segment segment, Rows rows) {
  combinations_.fill(0);
  for (const std::size_t key : query_.keys) {
    const PieceView piece = segment[key];
    const auto choices = static_cast<std::uint32_t>(piece.top_code + 2);
    piece.read_codes(rows, row_groups_.data(),
                     [](auto code) { return static_cast<std::uint32_t>(code); });
    for (std::size_t at = 0; piece.nulls > 0 && at < rows.size(); ++at) {
      if (piece.is_null(rows[at])) row_groups_[at] = choices - 1;
    }
    for (std::size_t at = 0; at < rows.size(); ++at) {
      combinations_[at] = combinations_[at] * choices + row_groups_[at];
    }
  }
  std::uint32_t* const known = known_.data();
  bool are_known = true;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const std::uint32_t group = known[combinations_[at]];
    row_groups_[at] = group - 1;
    are_known &= group != 0;
  }
  if (are_known) return;
  std::size_t count = 0;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (row_groups_[at] == UINT32_MAX) present_rows_[count++] = rows[at];
  }
  look_up(segment, {present_rows_.data(), count}, present_groups_.data());
  count = 0;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (row_groups_[at] != UINT32_MAX) continue;
    row_groups_[at] = present_groups_[count++];
    known[combinations_[at]] = row_groups_[at] + 1;
  }
}

void Aggregator::begin_dense(Segment segment) {
  combination_rows_.assign(known_.size(), 0);
  dense_.resize(query_.aggregates.size());
  for (std::size_t at = 0; at < dense_.size(); ++at) {
    const Aggregate& wanted = query_.aggregates[at];
    const PieceView piece = piece_of(wanted, segment);
    if (!dense_[at]) dense_[at].emplace();
    const bool suits = is_real_sum(query_, wanted)
                           ? dense_[at]->reset(piece, known_.size())
                           : wanted.function <= Function::count && piece.nulls == 0;
    if (!suits) dense_[at].reset();
  }
}

/// Where a piece has no nulls, end_dense() counts all of the segment's rows.
bool Aggregator::add_dense(std::size_t aggregate, const PieceView& piece, Rows rows) {
  std::optional<SplitSums>& sums = dense_[aggregate];
  if (!sums || query_.aggregates[aggregate].function <= Function::count) return sums.has_value();
  const std::span<const std::uint32_t> combinations = drop_nulls(piece, rows, combinations_);
  piece.read_reals(rows, reals_.data());
  const auto states = groups_.states().of<RealTally>(aggregate);
  const bool is_added = sums->add({reals_.data(), rows.size()}, combinations.data(), parts_.data());
  for (std::size_t at = 0; (!is_added || piece.nulls > 0) && at < rows.size(); ++at) {
    RealTally& state = states[known_[combinations[at]] - 1];
    if (piece.nulls > 0) ++state.tally.count;
    if (!is_added) state.sum += key_of_real(reals_[at]);
  }
  return true;
}

void Aggregator::end_dense(Segment segment) {
  for (std::size_t at = 0; at < dense_.size(); ++at) {
    const std::optional<SplitSums>& sums = dense_[at];
    if (!sums) continue;
    const Aggregate& wanted = query_.aggregates[at];
    const bool has_nulls = piece_of(wanted, segment).nulls > 0;
    for (std::size_t combination = 0; combination < known_.size(); ++combination) {
      if (known_[combination] == 0) continue;
      const std::size_t group = known_[combination] - 1;
      if (!has_nulls) groups_.states().of(at)[group].count += combination_rows_[combination];
      if (wanted.function <= Function::count) continue;
      RealSum& sum = groups_.states().of<RealTally>(at)[group].sum;
      sum += key_of_real((*sums)[combination][0]);
      sum += key_of_real((*sums)[combination][1]);
    }
  }
}

std::span<const std::uint32_t> Aggregator::drop_nulls(const PieceView& piece, Rows& rows,
                                                      const Batch<std::uint32_t>& groups) {
  if (piece.nulls == 0) return {groups.data(), rows.size()};
  std::size_t present = 0;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    present_rows_[present] = rows[at];
    present_groups_[present] = groups[at];
    present += piece.is_null(rows[at]) ? 0 : 1;
  }
  rows = {present_rows_.data(), present};
  return {present_groups_.data(), present};
}

void Aggregator::tally(std::size_t aggregate, const PieceView piece, Rows rows) {
  const std::span<const std::uint32_t> groups = drop_nulls(piece, rows, row_groups_);
  const Aggregate& wanted = query_.aggregates[aggregate];
  States& states = groups_.states();
  const auto tallies = states.of(aggregate);
  static_assert(batch_rows <= most_total_rows);
  if (query_.keys.empty()) return add_to_total(query_, aggregate, piece, rows, states);
  if (wanted.function <= Function::count) {
    std::ranges::for_each(groups, [tallies](std::uint32_t group) { ++tallies[group].count; });
    return;
  }
  if (is_real_sum(query_, wanted)) {
    piece.read_reals(rows, reals_.data());
    const auto sums = states.of<RealTally>(aggregate);
    for (std::size_t at = 0; at < groups.size(); ++at) {
      RealTally& state = sums[groups[at]];
      ++state.tally.count;
      state.sum += key_of_real(reals_[at]);
    }
    return;
  }

  piece.read_codes(rows, codes_.data(), [](std::uint64_t code) { return code; });
  const bool wants_least = wanted.function == Function::min;
  if (wanted.function < Function::min) {
    const auto sums = states.of<ExactTally>(aggregate);
    for (std::size_t at = 0; at < groups.size(); ++at) {
      ExactTally& state = sums[groups[at]];
      ++state.tally.count;
      state.sum += piece.key_of(codes_[at]);
    }
  } else if (piece.coding == Coding::word) {
    for (std::size_t at = 0; at < groups.size(); ++at) {
      states.offer_text(tallies[groups[at]], piece.word(codes_[at]), wants_least);
    }
  } else {
    for (std::size_t at = 0; at < groups.size(); ++at) {
      tallies[groups[at]].offer(piece.key_of(codes_[at]), wants_least);
    }
  }
}

}  // namespace oarlock::table
