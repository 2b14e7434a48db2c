// Delimited text as a table. The columns' types are first taken from the sample, and only if a
// later cell does not suit them is the whole text surveyed.
#include <algorithm>

#include "formats/input/block_source.hpp"
#include "formats/input/encoding.hpp"
#include "formats/text/row_parser.hpp"

namespace oarlock::formats {
namespace {

Kind kind_of(Content content) {
  constexpr std::array kinds{Kind::text, Kind::real, Kind::timestamp, Kind::boolean, Kind::text};
  return kinds.at(static_cast<std::size_t>(content));
}

class TextTable final : public SourceTable {
 public:
  TextTable(std::unique_ptr<LineReader> reader, TableOptions options, Expectation expectation,
            ReadJob& job)
      : SourceTable(reader->input().name(), job),
        reader_(std::move(reader)),
        options_(std::move(options)),
        expectation_(std::move(expectation)),
        layout_(sniff(*reader_, options_, expectation_)),
        start_(reader_->place()),
        plan_{*this, layout_, options_, expectation_} {
    if (options_.sheet) throw_input_error("--sheet is for a workbook, and {} is text", name());
    std::vector<Field> fields;
    fields.reserve(layout_.width());
    for (std::size_t column = 0; column < layout_.width(); ++column) {
      fields.push_back({layout_.names[column], kind_of(layout_.contents[column])});
    }
    set_fields(std::move(fields), &reader_->input());
    for (const std::string& guess : layout_.guesses) {
      add_guess(guess);
    }
    reader_->keep_whole(
        [this](std::string_view text) { return find_quoted_lines(text, layout_.dialect); });
  }

  const Layout* layout() const override { return &layout_; }
  std::string name_row(Place place) const override { return reader_->name(place); }

 private:
  using As = ColumnRequest::As;

  std::vector<Field> select_stored(std::vector<ColumnRequest> requests, Surplus surplus) override {
    plan_.surplus = surplus;
    plan_.targets.clear();
    std::vector<Survey> surveys;
    for (const ColumnRequest& request : requests) {
      plan_.targets.push_back({request});
      Survey& survey = surveys.emplace_back(options_, request.as != As::own, expectation_.is_exact);
      for (const SampleRow& row :
           request.as >= As::id ? std::span<const SampleRow>() : layout_.rows) {
        const std::string_view cell = trim_field(row.cells[request.column]);
        survey.add(cell, layout_.is_quoted_text(cell, row.are_quoted[request.column]));
      }
    }
    std::vector<Survey::Choice> choices = Survey::choose(surveys, layout_.dialect.separator);
    const auto is_doubtful = [](const Survey::Choice& choice) { return !choice.flags.empty(); };
    const bool has_own = std::ranges::count(requests, As::own, &ColumnRequest::as) > 0;
    if (has_been_read_ || (has_own && std::ranges::any_of(choices, is_doubtful))) {
      survey_all(surveys);
      choices = Survey::choose(surveys, layout_.dialect.separator);
    }

    std::vector<Field> fields;
    fields.reserve(requests.size());
    for (std::size_t at = 0; at < requests.size(); ++at) {
      fields.push_back(settle(plan_.targets[at], surveys[at], choices[at]));
    }
    const auto has_comma = [](const Survey::Choice& choice) {
      return choice.spelling.kind == Kind::real && choice.spelling.decimal.mark == ',' &&
             choice.spelling.decimal.is_certain;
    };
    if (!options_.decimal && !has_own && std::ranges::any_of(choices, has_comma)) {
      add_guess("a decimal comma (--decimal)");
    }
    return fields;
  }

  Field settle(ParsePlan::Target& target, const Survey& survey,
               const Survey::Choice& choice) const {
    const std::string& column_name = layout_.names[target.column];
    if (!choice.flags.empty()) {
      const auto row =
          std::ranges::find(layout_.rows, choice.doubtful_cell,
                            [&](const SampleRow& of) { return of.cell(target.column); });
      throw_input_error("{}: {} in {} can be read in two ways; pass {}",
                        row != layout_.rows.end() ? name_row(row->place) : name(),
                        quote(choice.doubtful_cell), describe_column(target.column), choice.flags);
    }
    target.spelling = target.as >= As::id ? Spelling() : choice.spelling;
    Field field = target.spelling.field(column_name);
    if (target.as != As::own) return field;
    if (!is_utf8(column_name)) {
      throw_input_error(
          "{}: the name {} is not UTF-8; pass --encoding, such as --encoding windows-1252", name(),
          quote(column_name));
    }
    target.must_be_missing = !survey.has_values() && survey.misfit().empty();
    target.must_be_empty =
        survey.is_empty() && column_name.empty() && layout_.header && !expectation_.is_exact;
    if (target.must_be_empty) field.kind = Kind::other;
    const Content content = layout_.contents[target.column];
    if (!survey.misfit().empty() && (survey.has_values() || content != Content::word) &&
        (content != Content::word || content_of(survey.misfit()) != Content::word)) {
      field.remark = fmt::format("it holds {}", quote(survey.misfit()));
    } else if (resembles_date(survey.misfit())) {
      field.remark = fmt::format("{} is not a date that can be read, with its century",
                                 quote(survey.misfit()));
    }
    return field;
  }

  /// The rest of a quoted cell seldom looks like several rows.
  bool starts_with_rows(std::string_view text) const {
    if (text.find('"') == std::string_view::npos) return true;
    RowSplitter splitter(layout_.dialect);
    for (unsigned row = 0; row < 4 && !text.empty(); ++row) {
      splitter.take_row(text);
      if (splitter.has_bad_quote() || splitter.cells().size() != layout_.width()) return false;
      const auto has_stray_quote = [](const Cell& cell) {
        return !cell.is_quoted && cell.text.ends_with('"');
      };
      if (std::ranges::any_of(splitter.cells(), has_stray_quote)) return false;
    }
    return true;
  }

  /// Runs `parse(parser, block, batch, slot)` on every block, and then `finish` in order.
  template <class Parse>
  void for_each_block(const char* label, const Parse& parse, const Receiver::Take& finish) {
    if (std::exchange(has_been_read_, true)) reader_->rewind(start_);
    if (layout_.width() == 0) return;
    struct Slot {
      TextBlock block;
      Batch batch;
      std::optional<RowParser> parser;
    };
    std::vector<Slot> slots(job_.slots);
    order_.clear();
    reader_->keep_to(job_.share,
                     {[this] { order_ = enter_part(*reader_, options_, expectation_, layout_); },
                      [this](std::string_view text) { return starts_with_rows(text); }});
    BlockSource source(*reader_, job_.slots, job_.console, label);
    const auto fetch = [&](unsigned slot) {
      const std::optional<Block> block = source.next(slot);
      if (block) slots[slot].block = {*block, order_, reader_->is_at_margin()};
      return block.has_value();
    };
    const auto work = [&](unsigned number) {
      Slot& slot = slots[number];
      if (!slot.parser) slot.parser.emplace(plan_);
      parse(*slot.parser, slot.block, slot.batch, number);
    };
    Stages stages{job_.slots, fetch, work};
    if (finish) stages.finish = [&](unsigned slot) { finish(slots[slot].batch, slot); };
    job_.run(stages);
  }

  /// `surveys` are those of the sample.
  void survey_all(std::vector<Survey>& surveys) {
    const std::vector<Survey> sampled = surveys;
    std::vector<std::vector<Survey>> found(job_.slots);
    const auto parse = [&](RowParser& parser, const TextBlock& block, Batch& batch, unsigned slot) {
      found[slot] = sampled;
      parser.survey(block, batch, found[slot]);
    };
    for_each_block("finding the types", parse, [&](const Batch&, unsigned slot) {
      for (std::size_t at = 0; at < surveys.size(); ++at) {
        surveys[at].merge(found[slot][at]);
      }
    });
    is_surveyed_ = true;
  }

  void read_stored(FunctionRef<void(Batch&, unsigned)> parallel,
                   const Receiver::Take& in_order) override {
    const auto parse = [&](RowParser& parser, const TextBlock& block, Batch& batch, unsigned slot) {
      if (parser.parse(block, batch)) return parallel(batch, slot);
      if (!is_surveyed_) throw Misfit();
      throw_input_error("{} changed while it was read; wait for its writer", name());
    };
    for_each_block("reading", parse, in_order);
  }

  std::unique_ptr<LineReader> reader_;
  TableOptions options_;
  Expectation expectation_;
  Layout layout_;
  Place start_;
  ParsePlan plan_;
  /// Of the columns of the part that is being read.
  std::vector<std::size_t> order_;
  bool has_been_read_ = false;
  bool is_surveyed_ = false;
};

}  // namespace

std::unique_ptr<SourceTable> open_text_table(std::unique_ptr<LineReader> reader,
                                             const TableOptions& options, Expectation expectation,
                                             ReadJob& job) {
  return std::make_unique<TextTable>(std::move(reader), options, std::move(expectation), job);
}

}  // namespace oarlock::formats
