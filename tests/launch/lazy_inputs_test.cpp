// A lazy file reads as its original does, and little more of that is fetched than is read.
#include "launch/task/lazy_inputs.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <future>
#include <random>

#include "base/text/units.hpp"
#include "launch/files/inputs/inputs.hpp"
#include "support/files.hpp"

namespace oarlock::launch {
namespace {

class LazyInputsTest : public testing::Test {
 protected:
  LazyInputsTest() {
    std::mt19937 random(1);
    std::ranges::generate(content, [&] { return static_cast<char>(random()); });
    job.staging.inputs = {folder.write("original", content)};
    pieces = named_below("inputs/copy", storage.local().list(job.staging.inputs[0]));
    inputs.emplace(loop, folder / "socket", pieces, folder.path());
    setenv(LazyFile::folder_variable, canonical(folder / "inputs").c_str(), 1);
    setenv(LazyFile::socket_variable, (folder / "socket").c_str(), 1);
  }
  ~LazyInputsTest() override { unsetenv(LazyFile::folder_variable); }

  /// As a rank would, while this thread is its task.
  std::string read(std::uint64_t offset, std::size_t bytes) {
    auto rank = std::async(std::launch::async, [&] {
      const File file = File::open(folder / "inputs/copy");
      std::string text(bytes, '\0');
      lseek(file.descriptor(), static_cast<off_t>(offset), SEEK_SET);
      std::size_t got = 0;
      for (std::size_t at = 0; at < bytes; at += 100'000) {
        const auto piece = std::span(text).subspan(at, std::min<std::size_t>(100'000, bytes - at));
        got += file.read(std::as_writable_bytes(piece));
      }
      return text.substr(0, got);
    });
    try {
      while (rank.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
        if (loop.run_until([&] { return inputs->has_requests(); }, 0.01)) inputs->serve(storage);
      }
    } catch (const Error&) {
      inputs.reset();
      throw;
    }
    return rank.get();
  }

  std::uint64_t fetched_bytes() const {
    struct stat status{};
    stat((folder / "inputs/copy").c_str(), &status);
    return static_cast<std::uint64_t>(status.st_blocks) * 512;
  }

  test::TemporaryFolder folder;
  std::string content = std::string(20 * mebibyte + 123, '\0');
  Job job;
  Storage storage{[] {}, nullptr, false};
  std::vector<InputPiece> pieces;
  EventLoop loop;
  std::optional<LazyInputs> inputs;
};

TEST_F(LazyInputsTest, FetchesWhatIsReadAndLittleMore) {
  EXPECT_EQ(fetched_bytes(), 0U);
  EXPECT_TRUE(read(5'000'001, 5'000'000) == content.substr(5'000'001, 5'000'000));
  EXPECT_LT(fetched_bytes(), 5'800'000U);
  EXPECT_TRUE(read(content.size() - 50, 1000) == content.substr(content.size() - 50));
  EXPECT_TRUE(read(0, content.size()) == content);
}

TEST_F(LazyInputsTest, AFetchThatFailsGivesTheRankNoZeros) {
  std::filesystem::resize_file(job.staging.inputs[0], 1000);
  EXPECT_THROW(read(mebibyte, 10), Error);
}

TEST_F(LazyInputsTest, AnOriginalThatChangesIsFoundOut) {
  const InputPlan plan{.fetched = {pieces}};
  job.on = "local[1]";
  job.is_own_program = true;
  check_inputs_unchanged(job, plan, storage);
  set_time_of_change(job.staging.inputs[0], 1'000'000'000);
  EXPECT_THROW(check_inputs_unchanged(job, plan, storage), InputError);
}

}  // namespace
}  // namespace oarlock::launch
