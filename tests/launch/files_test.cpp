// Splitting inputs and merging outputs loses nothing.
#include "support/files.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "base/files/file.hpp"
#include "launch/files/inputs/split.hpp"
#include "launch/files/outputs/merge.hpp"
#include "launch/files/outputs/outputs.hpp"
#include "launch/program/elf.hpp"
#include "launch/task/ranks/placeholders.hpp"

namespace oarlock::launch {
namespace {

RC_GTEST_PROP(CutAtLines, PartsAreWholeLinesAndJoinToTheFile, ()) {
  std::string text = *rc::gen::container<std::string>(rc::gen::element('a', 'b', '\n'));
  text.insert(*rc::gen::inRange<std::size_t>(0, text.size() + 1), *rc::gen::element(0, 40'000),
              'x');
  const test::TemporaryFolder folder;
  File::open(folder / "text", O_WRONLY | O_CREAT).write(bytes_of(text));
  const auto files = open_local_files([] {});
  const auto count = *rc::gen::inRange(1U, 20U);
  const std::vector<InputPiece> parts =
      cut_at_lines(files->list(folder / "text").at(0), count, *files);
  RC_ASSERT(parts.size() == count);
  std::string joined;
  for (const InputPiece& part : parts) {
    RC_ASSERT(part.bytes == 0U || joined.empty() || joined.ends_with('\n'));
    joined += text.substr(part.offset, part.bytes);
  }
  RC_ASSERT(joined == text);
}

RC_GTEST_PROP(DealFiles, EachFileGoesOnceAndLoadsDifferByAtMostTheLargest, ()) {
  std::vector<InputPiece> listing{{.is_folder = true}};
  for (const auto bytes : *rc::gen::container<std::vector<unsigned>>(rc::gen::inRange(0U, 100U))) {
    listing.push_back({.name = std::to_string(listing.size()), .bytes = bytes});
  }
  std::multiset<std::string> names;
  std::set<std::uint64_t> loads;
  for (const std::vector<InputPiece>& part : deal_files(listing, *rc::gen::inRange(1U, 9U))) {
    std::uint64_t load = 0;
    for (const InputPiece& piece : std::span(part).subspan(1)) {
      names.insert(piece.name);
      load += piece.bytes + 1;
    }
    loads.insert(load);
  }
  RC_ASSERT(names.size() == listing.size() - 1);
  RC_ASSERT(std::set(names.begin(), names.end()).size() == names.size());
  RC_ASSERT(*loads.rbegin() - *loads.begin() <= 100U);
}

RC_GTEST_PROP(Merge, NoFileSharesItsNameWithAnything, ()) {
  const auto name =
      rc::gen::element<std::string>("a", "a.rank0", "a.rank1", ".b", "c.d", "c.rank1.d");
  std::vector<WrittenFiles> listings(3);
  std::vector<WrittenFiles*> all;
  for (WrittenFiles& listing : listings) {
    listing.rank = static_cast<unsigned>(all.size());
    listing.kind = *rc::gen::element(FolderKind::output, FolderKind::working);
    all.push_back(&listing);
    for (const std::string& each : *rc::gen::container<std::set<std::string>>(3, name)) {
      listing.pieces.push_back({.name = each, .is_folder = *rc::gen::arbitrary<bool>()});
    }
  }
  merge(all, {}, {});
  std::multiset<std::string> names;
  for (const WrittenFiles& listing : listings) {
    for (const InputPiece& piece : listing.pieces) {
      names.insert(piece.name);
    }
  }
  for (const WrittenFiles& listing : listings) {
    for (const InputPiece& piece : listing.pieces) {
      RC_ASSERT(piece.is_folder || names.count(piece.name) == 1U);
    }
  }
}

RC_GTEST_PROP(Placeholders, EscapedTextComesBackUnchanged, ()) {
  std::string text;
  for (const char* part : *rc::gen::container<std::vector<const char*>>(
           rc::gen::element<const char*>("{", "}", "rank", "{rank}", "$", "x"))) {
    text += part;
  }
  RC_ASSERT(fill_placeholders(escape_placeholders(text, Job()), {{"rank", "7"}}) == text);
}

TEST(Placeholders, AValueIsNotReadAgain) {
  EXPECT_EQ(fill_placeholders("{input}{rank} ${rank} {{rank}} {ran}",
                              {{"input", "{rank}"}, {"rank", "7"}}),
            "{rank}7 ${rank} {rank} {ran}");
}

RC_GTEST_PROP(Elf, DamagedHeadersAreReadWithoutHarm, ()) {
  std::string bytes = read_text("/bin/true");
  const test::TemporaryFolder folder;
  const std::string loader = read_elf("/bin/true").value().loader;
  RC_ASSERT(loader.starts_with("/lib"));
  // The program headers are found from the bytes before 58, which stay.
  for (int count = 0; count < 40; ++count) {
    const auto in_sections = bytes.size() - 1 - *rc::gen::inRange<std::size_t>(0, 2000);
    bytes[*rc::gen::element(in_sections, in_sections % 6 + 58)] = *rc::gen::arbitrary<char>();
  }
  bytes.resize(*rc::gen::element(bytes.size(), bytes.size() / 2));
  File::open(folder / "damaged", O_WRONLY | O_CREAT).write(bytes_of(bytes));
  RC_ASSERT(read_elf(folder / "damaged").value().loader == loader);
}

TEST(Outputs, AreMarkedOnlyOnceAllTheirFilesCanBeSeen) {
  const auto steps_for = [](const char* output) {
    std::vector<std::string> steps;
    const auto note = [&](const Message& call) {
      steps.push_back(call[0]);
      return Message{"false"};
    };
    commit_output({.staging = {.output = output}, .id = "1"}, Storage([] {}, note, false));
    return steps;
  };
  EXPECT_THAT(steps_for("hdfs:///out"), testing::ElementsAre("touch", "rename", "remove"));
  EXPECT_THAT(steps_for("s3a://bucket/out"), testing::ElementsAre("rename", "remove", "touch"));
}

}  // namespace
}  // namespace oarlock::launch
