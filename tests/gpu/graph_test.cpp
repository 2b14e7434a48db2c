// The graph algorithms on a device, against the references and the CPU's kernels.
#include <numeric>
#include <thread>

#include "../workloads/graph/analysis_fixture.hpp"
#include "altered_device.hpp"
#include "graph/gpu/decoded_arcs.hpp"
#include "store/gpu/device_memory.hpp"
#include "store/gpu/devices/self_test.hpp"
#include "store/gpu/queues/decoding_reader.hpp"

namespace oarlock::graph {
namespace {

using store::DeviceChoice;
using test::AlteredDevice;
using test::gpus;
using testing::HasSubstr;

class GpuGraphTest : public AnalysisTest {
 protected:
  void SetUp() override {
    if (const char* reason = test::lack_of_device()) GTEST_SKIP() << "no GPU: " << reason;
    AlteredDevice::reset();
  }

  static Setting on_gpu(unsigned ranks = 1, std::optional<std::uint64_t> memory_bytes = {}) {
    return {.ranks = ranks,
            .storage = {.load_gpus = gpus<3>},
            .gpu = {DeviceChoice::gpu, memory_bytes}};
  }

  GraphDataset stored_in(VertexOrder wanted, const PlainGraph& plain) {
    order = wanted;
    return stored(plain);
  }

  void check_graphs(std::uint64_t first_seed, std::uint64_t seeds, unsigned ranks) {
    faults.short_reads = 20;
    faults.unawaited_ends = 25;
    for (std::uint64_t seed = first_seed;
         seed < first_seed + test::seeds_of(seeds) && !HasFailure(); ++seed) {
      SCOPED_TRACE(fmt::format("seed {}", seed));
      std::mt19937_64 random(seed);
      const PlainGraph plain = random_graph(random, test::device_is_real ? 20'000 : 300, 30);
      Setting setting = on_gpu(ranks);
      // Room for the vertices and a few lines.
      const std::uint64_t cache_bytes = (test::device_is_real ? 300 : 17) * kibibyte;
      if (seed % 3 != 0) setting.gpu.memory_bytes = 36 * plain.vertices + cache_bytes;
      setting.storage.always_caches_arcs = seed % 3 != 0;
      if (seed % 2 == 0) setting.spare_bytes = 0;
      if (seed % 2 == 1) setting.storage.vertex_window = plain.vertices / 3 + 1;
      if (random() % 2 == 0) setting.storage.open_queue = test::faulty_queues(faults);
      order = static_cast<VertexOrder>((seed + seed / 3) % 3);
      expect_reference_answers(plain, stored(plain), random() % plain.vertices, setting);
    }
  }

  std::string device_of(const GraphDataset& graph, const Setting& setting) {
    return run(graph, {cc}, setting).report.at("device").as_string();
  }
};

TEST_F(GpuGraphTest, RandomGraphsMatchTheReferences) {
  check_graphs(0, 8, 1);
}

TEST_F(GpuGraphTest, RandomGraphsMatchTheReferencesOnSeveralRanks) {
  check_graphs(8, 2, 2);
  check_graphs(10, 2, 3);
}

TEST_F(GpuGraphTest, AGpuWithAWatchdogGivesTheSameAnswersByRelaunching) {
  AlteredDevice::has_watchdog = true;
  check_graphs(12, 4, 1);
}

TEST_F(GpuGraphTest, WeightsOfEveryWidthMatchTheReferencesOnARenumberedGraph) {
  std::mt19937_64 random(1);
  for (const auto& [bytes, unit] : {std::pair{1U, 1.0}, {2U, 300.0}, {4U, 0.5}, {8U, 0.1}}) {
    SCOPED_TRACE(bytes);
    PlainGraph plain{.vertices = 200};
    for (std::size_t edge = 0; edge < 5000; ++edge) {
      plain.edges.push_back({edge % 200, random() % 200, unit * static_cast<double>(edge % 23)});
    }
    const GraphDataset graph = stored_in(VertexOrder::degree, plain);
    ASSERT_EQ(graph.weight_bytes(Weights::lengths), bytes);
    expect_reference_answers(plain, graph, 6, on_gpu(bytes == 2 ? 2 : 1, 32 * kibibyte));
    expect_reference_answers(plain, graph, 6, on_gpu(bytes == 1 ? 2 : 1));
  }
}

TEST_F(GpuGraphTest, ALineMayNeedMorePagesThanTheHostHolds) {
  // A page for each of the first arcs, and then pages of several lines each.
  PlainGraph plain{.vertices = 100'000};
  std::vector<std::uint32_t> expected;
  for (std::size_t arc = 0; arc < 30'000; ++arc) {
    expected.push_back(static_cast<std::uint32_t>(3 * arc));
    plain.edges.push_back({std::min<std::size_t>(arc, 19) * 5000, expected.back(), 1});
  }
  const GraphDataset graph = stored_in(VertexOrder::ids, plain);
  const PageIndex index(graph, Direction::out);
  const store::Volume volume = decoded_targets(index, graph.array(Direction::out, "pages"));
  faults.short_reads = 20;
  for (const unsigned slots : {1, 3, 64}) {
    std::vector<std::uint32_t> found(round_up(expected.size(), 1024));
    const auto bytes = std::as_writable_bytes(std::span(found));
    std::size_t missing = bytes.size() / 4096;
    store::DecodingReader reader(test::faulty_queues(faults), slots,
                                 [&](std::byte*, const std::exception_ptr& error) {
                                   EXPECT_FALSE(error);
                                   --missing;
                                 });
    for (std::size_t position = 0; position < bytes.size(); position += 4096) {
      reader.push(1, volume, position, bytes.subspan(position, 4096));
    }
    std::atomic<std::uint64_t> bytes_read = 0;
    for (; missing > 0; reader.reap(true)) {
      reader.start(bytes_read);
    }
    found.resize(expected.size());
    EXPECT_EQ(found, expected);
    EXPECT_EQ(bytes_read, index.pages() * page_bytes);
  }
}

TEST_F(GpuGraphTest, WindowsOfAnySizeDecodeTheStoredArcs) {
  // Hubs that span windows, and runs of vertices without arcs that do too.
  std::mt19937_64 random(3);
  PlainGraph plain{.vertices = 60'000};
  std::vector<std::uint64_t> offsets{0};
  std::vector<std::uint32_t> targets;
  for (std::size_t vertex = 0; vertex < plain.vertices; ++vertex) {
    const std::size_t degree = vertex % 12'000 == 4095 ? 20'000 : vertex % 20'000 < 9000 ? 3 : 0;
    for (std::size_t arc = 0; arc < degree; ++arc) {
      targets.push_back(static_cast<std::uint32_t>(3 * arc + (vertex + 1) % 3));
      plain.edges.push_back({vertex, targets.back(), 1});
    }
    offsets.push_back(targets.size());
  }
  const GraphDataset graph = stored_in(VertexOrder::ids, plain);
  World world;
  Team team({.threads = 2});
  GraphContext context{graph, world, team, console};
  const PageIndex index(graph, Direction::out);
  for (std::size_t round = 0; round < 12; ++round) {
    const std::uint64_t first = round == 0 ? 0 : random() % plain.vertices;
    const std::uint64_t last = round < 2 ? plain.vertices : first + random() % (60'001 - first);
    const Pages window(WindowDecoder::least_window_bytes + round % 3 * 40'960);
    std::vector<std::uint64_t> found_offsets(last - first + 1);
    std::vector<std::uint32_t> found_targets(targets.size());
    const auto into = [](auto& all) {
      return [&](std::uint64_t at, std::span<const std::byte> bytes) {
        std::ranges::copy(bytes, std::as_writable_bytes(std::span(all).subspan(at)).begin());
      };
    };
    const auto take_targets = into(found_targets);
    WindowDecoder(context, {window.data(), window.size()}, mebibyte)
        .decode_arcs(index, *graph.array(Direction::out, "pages"), {first, last},
                     into(found_offsets), take_targets);
    EXPECT_TRUE(
        std::ranges::equal(found_offsets, std::span(offsets).subspan(first, last - first + 1)));
    EXPECT_TRUE(std::equal(targets.data() + offsets[first], targets.data() + offsets[last],
                           found_targets.data() + offsets[first]));
  }
}

TEST_F(GpuGraphTest, AHubGivesTheCpusAnswers) {
  PlainGraph star{.vertices = test::device_is_real ? 500'000U : 3000U, .directed = false};
  for (std::size_t leaf = 0; leaf < star.vertices; ++leaf) {
    star.edges.push_back({77, leaf, 0.5 + static_cast<double>(leaf % 7)});
  }
  const GraphDataset graph = stored(star);
  for (const Algorithm* algorithm : {bfs, cc, sssp}) {
    EXPECT_TRUE(run(graph, {algorithm}, on_gpu()).values == run(graph, {algorithm}).values);
  }
  const Analysis ranks{pagerank, {{"iterations", "3"}}};
  expect_near(run(graph, ranks, on_gpu()).values, run(graph, ranks).values);
}

TEST_F(GpuGraphTest, ASearchOfManyLevelsDoesNotScanTheVerticesForEach) {
  // A path of 100 vertices that crosses between the ranks at every step.
  PlainGraph plain{.vertices = 40'000};
  for (std::size_t step = 0; step < 99; ++step)
    plain.edges.push_back({step + step % 2 * 39'000, step + 1 + (step + 1) % 2 * 39'000, 1});
  const GraphDataset graph = stored_in(VertexOrder::ids, plain);
  for (const unsigned ranks : {1, 2}) {
    AlteredDevice::items_launched = 0;
    EXPECT_EQ(run(graph, {bfs}, on_gpu(ranks)).report.at("reached").as_unsigned(), 100U);
    EXPECT_LT(AlteredDevice::items_launched, plain.vertices);
  }
}

TEST_F(GpuGraphTest, AWideLevelPullsAndSoSkipsMostArcs) {
  std::mt19937_64 random(1);
  PlainGraph plain{.vertices = 1000, .directed = false};
  for (std::size_t edge = 0; edge < 80'000; ++edge)
    plain.edges.push_back({edge % 1000, random() % 1000, 1});
  const GraphDataset graph = stored(plain);
  for (const unsigned ranks : {1, 3}) {
    AlteredDevice::items_launched = 0;
    EXPECT_EQ(run(graph, {bfs}, on_gpu(ranks)).values, run(graph, {bfs}).values);
    EXPECT_LT(AlteredDevice::items_launched, graph.arcs() / 5);
  }
}

TEST_F(GpuGraphTest, RanksThatPushAndPullInTurnGiveTheCpusLevels) {
  // Dense clusters on a thin ring, with shuffled ids, and lists that a level outgrows.
  for (std::uint64_t seed = 0; seed < test::seeds_of(6); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    PlainGraph plain{.vertices = 200 + random() % 200, .directed = seed % 4 == 3};
    std::vector<std::size_t> ids(plain.vertices);
    std::iota(ids.begin(), ids.end(), 0);
    std::shuffle(ids.begin() + 1, ids.end(), random);
    for (std::size_t at = 0; at < plain.vertices; ++at) {
      plain.edges.push_back({ids[at], ids[(at + 1) % plain.vertices], 1});
      for (std::size_t more = 0; at % 60 < 50 && more < 4; ++more)
        plain.edges.push_back({ids[at], ids[(at - at % 60 + random() % 50) % plain.vertices], 1});
    }
    const GraphDataset graph = stored_in(VertexOrder::ids, plain);
    Setting setting = on_gpu(1 + seed % 3);
    if (seed % 6 >= 3) setting.storage.vertex_window = 9;
    EXPECT_EQ(run(graph, {bfs}, setting).values, run(graph, {bfs}).values);
  }
}

TEST_F(GpuGraphTest, PageRankWithoutALimitEndsWhereTheCpuDoes) {
  const GraphDataset graph =
      stored({.vertices = 5, .edges = {{0, 1, 1}, {1, 2, 1}, {2, 0, 1}, {3, 0, 1}, {2, 4, 1}}});
  expect_near(run(graph, {pagerank}, on_gpu()).values, run(graph, {pagerank}).values);
}

TEST_F(GpuGraphTest, ASmallSearchReadsFewEdgesBeyondThePassForTheOffsets) {
  PlainGraph plain = path_of(20'000);
  plain.edges.erase(plain.edges.begin() + 3);
  const GraphDataset graph = stored(plain);
  Setting setting = on_gpu();
  setting.storage.always_caches_arcs = true;
  const Json report = run(graph, {bfs}, setting).report;
  EXPECT_EQ(report.at("reached").as_unsigned(), 4U);
  EXPECT_LE(report.at("bytes_read").as_unsigned(), (graph.pages(Direction::out) + 2) * page_bytes);
}

TEST_F(GpuGraphTest, DamageAndWeightsBeyondDoubleAreErrors) {
  const GraphDataset graph = stored({.vertices = 3, .edges = {{0, 1, 1e308}, {1, 2, 1e308}}});
  EXPECT_THAT(test::error_of<InputError>([&] { run(graph, {sssp}, on_gpu()); }),
              HasSubstr("scale"));
  const Analysis weighted{pagerank, {{"weighted", ""}}};
  EXPECT_THAT(test::error_of<InputError>([&] { run(graph, weighted, on_gpu()); }),
              HasSubstr("scale"));

  const std::string pages = graph.array(Direction::out, "pages")->file().name();
  File::open(pages, O_WRONLY).write_at(4096, bytes_of("x"));
  EXPECT_THAT(test::error_of<store::DamagedData>([&] { run(graph, {cc}, on_gpu()); }),
              HasSubstr(pages + " is damaged: it fails its checksum"));
  EXPECT_FALSE(std::filesystem::exists(folder / "values.tsv"));
}

TEST_F(GpuGraphTest, DamageThatOnlyAKernelsReadMeetsNamesTheFile) {
  const GraphDataset graph = stored({.vertices = 3, .edges = {{0, 1, 1}, {1, 2, 2}}});
  const std::string weights = graph.weights(Direction::out, Weights::lengths)->file().name();
  File::open(weights, O_WRONLY).write_at(4096, bytes_of("x"));
  Setting setting = on_gpu();
  setting.storage.always_caches_arcs = true;
  EXPECT_THAT(test::error_of<store::DamagedData>([&] { run(graph, {sssp}, setting); }),
              HasSubstr(weights + " is damaged"));
}

TEST_F(GpuGraphTest, AGpuThatFailsInMidRunLeavesAllRanksWithTheCpusAnswer) {
  const GraphDataset graph =
      stored({.vertices = 200, .edges = {{0, 70, 1}, {70, 199, 2}, {199, 3, 1}, {130, 131, 4}}});
  for (const Algorithm* algorithm : {bfs, cc, pagerank, sssp}) {
    SCOPED_TRACE(algorithm->name);
    Analysis analysis{algorithm};
    if (algorithm == pagerank) analysis.arguments["iterations"] = "2";
    const std::vector<double> expected = run(graph, analysis).values;
    Setting setting = on_gpu(3, mebibyte);
    setting.gpu.device = DeviceChoice::automatic;
    test::expect_fallbacks(static_cast<unsigned>(algorithm - bfs) % 3, test::seeds_of(5), [&] {
      const Answer answer = run(graph, analysis, setting);
      if (algorithm == pagerank) {
        expect_near(answer.values, expected);
      } else {
        EXPECT_EQ(answer.values, expected);
      }
      return answer.report.at("device").as_string();
    });
  }
}

TEST_F(GpuGraphTest, WithoutAUsableGpuAutoTakesTheCpuAndGpuGivesTheReason) {
  const GraphDataset graph = stored(path_of(100));
  const auto expect_refusal = [&](const GraphDataset& input, Setting setting, const char* reason) {
    EXPECT_THAT(test::error_of<InputError>([&] { device_of(input, setting); }), HasSubstr(reason));
    setting.gpu.device = DeviceChoice::automatic;
    EXPECT_EQ(device_of(input, setting), "cpu");
  };
  Setting setting = on_gpu(1, mebibyte);
  setting.gpu.device = DeviceChoice::automatic;
  EXPECT_NE(device_of(graph, setting), "cpu");

  expect_refusal(graph, on_gpu(4, mebibyte), "rank 3: another rank has its GPU");
  expect_refusal(graph, on_gpu(1, 1000), "--gpu-memory is less; pass 1M or more");
  expect_refusal(stored(path_of(100), true), on_gpu(1, mebibyte), "under 2^32 vertices");
  Algorithm other = *cc;
  other.name = "other";
  EXPECT_THAT(test::error_of<InputError>([&] { run(graph, {&other}, on_gpu()); }),
              HasSubstr("other has no GPU kernel"));
  EXPECT_EQ(run(graph, {&other}, setting).report.at("device").as_string(), "cpu");
  setting = on_gpu(2, mebibyte);
  setting.storage.load_gpus = gpus<0>;
  expect_refusal(graph, setting, "no GPU is visible");
  AlteredDevice::skips_kernels = true;
  expect_refusal(graph, on_gpu(1, mebibyte), "failed the self-test: element 0 came out wrong");
}

TEST_F(GpuGraphTest, ASelfTestThatNeverEndsIsGivenUp) {
  AlteredDevice::hangs = true;
  EXPECT_THAT(test::error_of<Error>([] { store::test_gpu(gpus<1>(), 0, false, 0.2); }),
              HasSubstr("had not ended after 200 ms"));
  while (AlteredDevice::open_devices == 0)
    std::this_thread::yield();
  AlteredDevice::hangs = false;
  AlteredDevice::hangs.notify_all();
  while (AlteredDevice::open_devices > 0)
    std::this_thread::yield();
}

}  // namespace
}  // namespace oarlock::graph
