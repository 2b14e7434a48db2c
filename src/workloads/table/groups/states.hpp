// The state of each aggregate, for some groups.
#pragma once

#include <deque>

#include "base/buffer.hpp"
#include "table/groups/real_sum.hpp"
#include "table/query/query.hpp"

namespace oarlock::table {

/// A value of the answer. A `number` is a key, or for a sum a count of the column's least units.
struct Value {
  bool is_null = false;
  Int128 number = 0;
  std::string text;
};

/// The state of a count, of a least or greatest value, and the start of any other.
struct alignas(16) Tally {
  /// Of the values that are not null.
  std::uint64_t count;
  /// For text, a place among the kept texts.
  Key extreme;

  void offer(Key key, bool wants_least) {
    if (count++ == 0 || (wants_least ? key < extreme : key > extreme)) extreme = key;
  }
};

/// Of keys. No table has the rows to overflow it.
struct ExactTally {
  Tally tally;
  Int128 sum;
};

struct RealTally {
  Tally tally;
  RealSum sum;
};

/// Every state merges exactly, so an answer does not depend on how the rows were shared out. It is
/// for one thread at a time, and the query must outlive it.
class States {
 public:
  /// Whatever holds packed states has so many readable bytes after each.
  static constexpr std::size_t packed_slack = 16;

  static std::size_t bytes_of_group(const Query& query);

  /// Memory is taken only as the groups come.
  States(const Query& query, std::size_t most_groups);

  std::uint64_t bytes() const { return size_ * stride_ * sizeof(Tally) + text_bytes_; }
  /// The new group has seen no rows.
  void add() { std::memset(cells_ + size_++ * stride_, 0, stride_ * sizeof(Tally)); }
  void clear();
  void prefetch(std::size_t group) const;

  /// One aggregate's states by group, as a value that a loop can keep in registers.
  template <class State>
  struct Strided {
    Tally* first;
    std::size_t stride;

    State& operator[](std::size_t group) const {
      return *reinterpret_cast<State*>(first + group * stride);
    }
  };

  /// `State` is the tally that suits the aggregate.
  template <class State = Tally>
  Strided<State> of(std::size_t aggregate) const {
    return {cells_ + parts_[aggregate].start, stride_};
  }

  /// Tally::offer() for text.
  void offer_text(Tally& tally, std::string_view text, bool wants_least);

  /// A group's states in few bytes, which absorb() takes in any process. They last until the next
  /// call.
  std::string_view pack(std::size_t group);
  void absorb(std::size_t group, std::string_view packed);

  void evaluate(std::size_t group, std::size_t aggregate, Value& value) const;

 private:
  enum class Form { count, extreme, text, exact_sum, real_sum };
  struct Part {
    Form form;
    /// In cells.
    std::size_t start;
  };

  static Form form_of(const Query& query, const Aggregate& aggregate);
  static std::size_t cells_of(Form form);

  const Query* query_;
  std::vector<Part> parts_;
  std::size_t stride_ = 0;
  std::size_t size_ = 0;
  Pages memory_;
  Tally* cells_ = nullptr;
  std::deque<std::string> texts_;
  std::uint64_t text_bytes_ = 0;
  std::string packed_;
};

}  // namespace oarlock::table
