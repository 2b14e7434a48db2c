// A packed aggregate is its count, and unless that is 0, its extreme or its sum.
#include "table/groups/states.hpp"

namespace oarlock::table {

States::Form States::form_of(const Query& query, const Aggregate& aggregate) {
  if (aggregate.function <= Function::count) return Form::count;
  const Kind kind = query.columns[aggregate.column].kind;
  if (aggregate.function >= Function::min) return kind == Kind::text ? Form::text : Form::extreme;
  return kind == Kind::real ? Form::real_sum : Form::exact_sum;
}

std::size_t States::cells_of(Form form) {
  if (form == Form::real_sum) return sizeof(RealTally) / sizeof(Tally);
  return form == Form::exact_sum ? sizeof(ExactTally) / sizeof(Tally) : 1;
}

std::size_t States::bytes_of_group(const Query& query) {
  std::size_t cells = 0;
  for (const Aggregate& aggregate : query.aggregates) {
    cells += cells_of(form_of(query, aggregate));
  }
  return cells * sizeof(Tally);
}

States::States(const Query& query, std::size_t most_groups)
    : query_(&query),
      memory_(Pages::transient(most_groups * bytes_of_group(query) + sizeof(Tally))),
      cells_(reinterpret_cast<Tally*>(memory_.data())) {
  for (const Aggregate& aggregate : query.aggregates) {
    parts_.push_back({form_of(query, aggregate), stride_});
    stride_ += cells_of(parts_.back().form);
  }
}

void States::clear() {
  size_ = 0;
  if (std::exchange(text_bytes_, 0) > 0) texts_.clear();
}

void States::prefetch(std::size_t group) const {
  for (std::size_t cell = 0; cell < stride_; cell += 64 / sizeof(Tally)) {
    __builtin_prefetch(cells_ + group * stride_ + cell);
  }
  __builtin_prefetch(reinterpret_cast<const char*>(cells_ + (group + 1) * stride_) - 1);
}

void States::offer_text(Tally& tally, std::string_view text, bool wants_least) {
  if (tally.count++ == 0) {
    tally.extreme = std::ssize(texts_);
    text_bytes_ += sizeof(std::string) + texts_.emplace_back(text).capacity();
    return;
  }
  std::string& kept = texts_[tally.extreme];
  if (wants_least ? text >= kept : text <= kept) return;
  text_bytes_ -= kept.capacity();
  kept = text;
  text_bytes_ += kept.capacity();
}

std::string_view States::pack(std::size_t group) {
  std::size_t size = 0;
  for (std::size_t at = 0; at < parts_.size(); ++at) {
    const Form form = parts_[at].form;
    const Tally& tally = of(at)[group];
    const std::size_t most =
        size + most_varint_bytes + RealSum::most_packed_bytes + packed_slack +
        (form == Form::text && tally.count > 0 ? texts_[tally.extreme].size() : 0);
    if (packed_.size() < most) packed_.resize(most);
    char* end = put_varint(&packed_[size], tally.count);
    if (tally.count > 0) {
      if (form == Form::extreme) end = put_wide(end, tally.extreme);
      if (form == Form::text) end = put_sized(end, texts_[tally.extreme]);
      if (form == Form::exact_sum) end = put_wide(end, of<ExactTally>(at)[group].sum);
      if (form == Form::real_sum) end = of<RealTally>(at)[group].sum.pack(end);
    }
    size = static_cast<std::size_t>(end - packed_.data());
  }
  return {packed_.data(), size};
}

void States::absorb(std::size_t group, std::string_view packed) {
  const char* from = packed.data();
  for (std::size_t at = 0; at < parts_.size(); ++at) {
    Tally& own = of(at)[group];
    const std::uint64_t count = own.count + take_varint(from);
    if (count == own.count) continue;
    const Form form = parts_[at].form;
    const bool wants_least = query_->aggregates[at].function == Function::min;
    if (form == Form::extreme) own.offer(static_cast<Key>(take_wide(from)), wants_least);
    if (form == Form::text) offer_text(own, take_sized(from), wants_least);
    if (form == Form::exact_sum) of<ExactTally>(at)[group].sum += take_wide(from);
    if (form == Form::real_sum) of<RealTally>(at)[group].sum.absorb(from);
    own.count = count;
  }
}

void States::evaluate(std::size_t group, std::size_t aggregate, Value& value) const {
  const Aggregate& wanted = query_->aggregates[aggregate];
  const Form form = parts_[aggregate].form;
  const Tally& tally = of(aggregate)[group];
  value.is_null = form != Form::count && tally.count == 0;
  value.number = form == Form::extreme ? Int128{tally.extreme} : Int128{tally.count};
  value.text.clear();
  if (form == Form::text && !value.is_null) value.text = texts_[tally.extreme];
  if (form < Form::exact_sum || value.is_null) return;

  const StoredColumn& column = query_->columns[wanted.column];
  long double sum = 0;
  if (form == Form::real_sum) {
    sum = of<RealTally>(aggregate)[group].sum.value();
  } else {
    value.number = of<ExactTally>(aggregate)[group].sum +
                   (column.kind == Kind::natural ? natural_bias * tally.count : 0);
    if (wanted.function == Function::sum) return;
    sum = static_cast<long double>(value.number) /
          static_cast<long double>(power_of_ten(column.scale));
  }
  if (wanted.function == Function::mean) sum /= static_cast<long double>(tally.count);
  value.number = key_of_real(static_cast<double>(sum));
}

}  // namespace oarlock::table
