// Committing datasets, and refusing damaged ones.
#include "store/datasets/dataset.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <fstream>
#include <functional>
#include <future>
#include <numeric>

#include "store/array_file.hpp"
#include "store/checksum.hpp"
#include "store/datasets/dataset_writer.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace oarlock::store {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using Numbers = std::vector<std::uint32_t>;

Numbers numbers_in(const Dataset& dataset) {
  const auto array = dataset.array("numbers");
  Numbers numbers(array->header().elements);
  array->file().read_at(array->offset_of(0), std::as_writable_bytes(std::span(numbers)));
  return numbers;
}

class DatasetTest : public testing::Test {
 protected:
  void commit(const Numbers& numbers, bool force = false) const {
    DatasetWriter writer(path, force);
    writer.add_array("numbers", "u4").append(std::span(numbers));
    writer.commit("sample", 2, Json::Object{{"count", numbers.size()}});
  }

  Dataset open() const { return {path, "sample", 2}; }
  std::string open_error() const {
    return test::error_of<InputError>([&] { open(); });
  }
  fs::path array_path() const { return open().array("numbers")->file().name(); }
  auto file_count() const { return std::distance(fs::directory_iterator(path), {}); }

  test::TemporaryFolder folder;
  fs::path path = folder / "sample.oar";
};

TEST_F(DatasetTest, CommitsNothingOfASourceThatHasChanged) {
  const fs::path source = folder / "source";
  const std::vector<std::function<void()>> changes{
      [&] { fs::resize_file(source, 2); }, [&] { std::ofstream(source, std::ios::app) << "more"; },
      [&] { std::fstream(source) << "same"; }, [&] { fs::remove(source); },
      [&] {
        folder.write("other", "text");
        fs::last_write_time(folder / "other", fs::last_write_time(source));
        fs::rename(folder / "other", source);
      }};
  commit({1, 2});
  const auto files = file_count();
  folder.write("steady", "text");
  for (const auto& change : changes) {
    for (const fs::path& destination : {path, folder / "new/sample.oar"}) {
      folder.write("source", "text");
      fs::last_write_time(source, fs::last_write_time(source) - std::chrono::hours(1));
      DatasetWriter writer(destination, false, {folder / "steady", source});
      writer.add_array("numbers", "u4").push(std::uint32_t{3});
      change();
      EXPECT_THAT(test::error_of([&] { writer.commit("sample", 2, Json::Object{}); }),
                  HasSubstr("source changed while it was being imported"));
    }
    EXPECT_THAT(numbers_in(open()), ElementsAre(1, 2));
    EXPECT_EQ(file_count(), files);
    EXPECT_FALSE(fs::exists(folder / "new"));
  }
}

TEST(Crc32c, HasTheStandardCheckValue) {
  EXPECT_EQ(crc32c(bytes_of("123456789")), 0xe306'9283);
}

#ifdef __x86_64__
/// Which upper halves of the AVX and AVX-512 registers are in use, if the processor can say.
unsigned upper_halves_in_use() {
  std::array<unsigned, 4> leaf{};
  __get_cpuid_count(0xd, 1, leaf.data(), &leaf[1], &leaf[2], &leaf[3]);
  if ((leaf[0] & 4) == 0) return 0;
  unsigned in_use = 0;
  asm volatile("xgetbv" : "=a"(in_use) : "c"(1) : "edx");
  return in_use & 0x44;
}

TEST(Crc32c, LeavesTheVectorRegistersAsCompiledCodeExpects) {
  const std::vector<std::byte> block(checksum_block_bytes);
  const unsigned before = upper_halves_in_use();
  crc32c(block);
  EXPECT_EQ(upper_halves_in_use() & ~before, 0U);
}
#endif

TEST_F(DatasetTest, KeepsAppendsOfEverySizeWithAChecksumPerBlock) {
  Numbers numbers(100'000);
  std::iota(numbers.begin(), numbers.end(), 7);
  DatasetWriter writer(path, false);
  ArrayWriter& array = writer.add_array("numbers", "u4");
  array.append(std::span(numbers).first(40'000));
  for (const std::uint32_t number : std::span(numbers).subspan(40'000, 20'000)) {
    array.push(number);
  }
  array.append(std::span(numbers).subspan(60'000));
  Numbers reread(numbers.size());
  array.read_back(0, std::as_writable_bytes(std::span(reread)));
  EXPECT_EQ(reread, numbers);
  writer.commit("sample", 2, Json::Object{});

  EXPECT_EQ(numbers_in(open()), numbers);
  const auto stored = open().array("numbers");
  const iovec whole{numbers.data(), std::span(numbers).size_bytes()};
  EXPECT_EQ(stored->verify(stored->offset_of(0), {&whole, 1}), read_succeeded);
  ++numbers.back();
  EXPECT_EQ(stored->verify(stored->offset_of(0), {&whole, 1}), read_altered);
}

TEST_F(DatasetTest, ACommitReplacesTheFilesButNotAnOpenDataset) {
  commit({1, 2});
  const auto files = file_count();
  const Dataset earlier = open();
  commit({3});
  EXPECT_THAT(numbers_in(open()), ElementsAre(3));
  EXPECT_THAT(numbers_in(earlier), ElementsAre(1, 2));
  EXPECT_EQ(file_count(), files);
}

TEST_F(DatasetTest, AWriterThatNeverCommitsChangesNothing) {
  DatasetWriter(folder / "a/b/c.oar/", false).add_array("numbers", "u4").push(1U);
  EXPECT_TRUE(fs::is_empty(folder.path()));
  commit({1});
  DatasetWriter(path, false).add_array("numbers", "u4").push(2U);
  EXPECT_THAT(numbers_in(open()), ElementsAre(1));
}

TEST_F(DatasetTest, AWriterOutlivesTheFailureOfTheOneThatMadeTheFolder) {
  std::optional<DatasetWriter> failing(std::in_place, path, false);
  failing->add_array("numbers", "u4");
  DatasetWriter writer(path, false);
  writer.add_array("numbers", "u4").push(5U);
  failing.reset();
  writer.commit("sample", 2, Json::Object{});
  EXPECT_THAT(numbers_in(open()), ElementsAre(5));
}

TEST_F(DatasetTest, ConcurrentWritersAllSucceedAndReadersSeeOneOfThem) {
  std::vector<std::future<void>> writers;
  for (std::uint32_t size = 1; size <= 4; ++size) {
    writers.push_back(std::async(std::launch::async, [this, size] {
      for (int round = 0; round < 10; ++round) {
        commit(Numbers(size, size));
        const Dataset seen = open();
        const std::uint32_t count = seen.attributes().at("count").as_unsigned();
        EXPECT_EQ(numbers_in(seen), Numbers(count, count));
      }
    }));
  }
  for (auto& writer : writers) {
    writer.get();
  }
  // The manifest, the lock, one array and its checksums.
  EXPECT_EQ(file_count(), 4);
}

TEST_F(DatasetTest, WritesAmongOtherFilesOnlyByForceAndKeepsThem) {
  const fs::path notes = folder.write("sample.oar/notes.txt", "mine");
  EXPECT_THAT(test::error_of<InputError>([&] { commit({1}); }), HasSubstr("--force"));
  commit({1}, true);
  remove_dataset_files(path);
  EXPECT_EQ(read_text(notes), "mine");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(DatasetTest, RefusesAnArrayOfTheWrongLengthOrNone) {
  commit({1, 2, 3});
  const fs::path array = array_path();
  const std::uint64_t size = fs::file_size(array);
  for (const std::uint64_t wrong : {size + 1, size - 1, std::uint64_t{10}, std::uint64_t{0}}) {
    fs::resize_file(array, wrong);
    EXPECT_THAT(open_error(), HasSubstr("is damaged")) << wrong;
  }
  fs::remove(array);
  EXPECT_THAT(open_error(), HasSubstr(array.filename()));
}

TEST_F(DatasetTest, RefusesAManifestWithAnyCharacterAlteredOrCutShort) {
  commit({1, 2, 3});
  const std::string whole = read_text(path / "manifest.json");
  for (std::size_t at = 0; at + 1 < whole.size(); ++at) {
    std::string altered = whole;
    altered[at] ^= 1;
    for (const std::string& text : {altered, whole.substr(0, at)}) {
      File::open(path / "manifest.json", O_WRONLY).write(bytes_of(text));
      fs::resize_file(path / "manifest.json", text.size());
      ASSERT_THAT(open_error(), HasSubstr(path.string())) << text;
    }
  }
  fs::remove(path / "manifest.json");
  EXPECT_THAT(open_error(), HasSubstr("no manifest.json"));
}

TEST_F(DatasetTest, RefusesANewerVersionAndAnotherKind) {
  commit({1});
  EXPECT_THAT(test::error_of<InputError>([&] { Dataset(path, "sample", 1); }),
              HasSubstr("upgrade"));
  EXPECT_THAT(test::error_of<InputError>([&] { Dataset(path, "table", 2); }),
              HasSubstr("the kind sample, not table"));
}

}  // namespace
}  // namespace oarlock::store
