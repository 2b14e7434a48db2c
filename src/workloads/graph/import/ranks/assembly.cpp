// A rank's run of a file is its own segment, but for the two ends, which it trades with its
// neighbours.
#include "graph/import/ranks/assembly.hpp"

#include <numeric>

#include "base/files/file_pieces.hpp"
#include "base/text/units.hpp"
#include "formats/npy.hpp"
#include "ranks/fail_together.hpp"

namespace oarlock::graph {
namespace {

namespace fs = std::filesystem;

/// Two hosts must not write to one page of a network file system, of whatever size their pages are.
constexpr std::uint64_t run_alignment = 64 * kibibyte;

/// A job's own folder tells nothing of who may read the source, so this is for its owner alone.
File create_private(const fs::path& path) {
  File file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600), path);
  if (!file) throw_system_error("create", path);
  return file;
}

}  // namespace

Assembly::Assembly(World& world, fs::path folder, DatasetLocation destination,
                   const BuildOptions& options)
    : world_(world),
      folder_(std::move(folder)),
      destination_(destination),
      groups_(world, destination == DatasetLocation::host_copies),
      sources_(destination == DatasetLocation::pieces ? options.sources : std::vector<fs::path>()) {
  world.broadcast(generation_);
  ranks::fail_together(world, [&] {
    if (destination != DatasetLocation::pieces && groups_.is_first())
      writer_.emplace(folder_, options.force, options.sources);
  });
  if (destination == DatasetLocation::shared) check_is_shared();
  if (destination == DatasetLocation::host_copies) host_copy_ = std::make_shared<HostCopy>(groups_);
}

void Assembly::check_is_shared() const {
  std::optional<StagedFile> trial;
  if (world_.rank() == 0) {
    trial.emplace(store::nearest_existing(folder_) / "trial", ReadLimit::owner_only(), fs::path(),
                  StagedFile::Naming::hidden);
  }
  std::error_code absent;
  const bool is_reached = fs::exists(groups_.from_first(trial ? trial->hidden() : ""), absent);
  const unsigned first =
      world_.all_reduce(is_reached ? world_.size() : world_.rank(), Reduction::min);
  if (first == world_.size()) return;
  throw_input_error(
      "rank {} cannot reach {}; put the dataset on a file system that the hosts share, or at a URI",
      first, printable(folder_.string()));
}

std::array<fs::path, 2> Assembly::create_files(const store::ArrayLayout& array) {
  if (destination_ == DatasetLocation::pieces) {
    return {folder_ / array.data_file(generation_), folder_ / array.checksums_file(generation_)};
  }
  std::array<fs::path, 2> paths;
  if (writer_) paths = writer_->add_joint_array(array);
  return {groups_.from_first(paths[0]), groups_.from_first(paths[1])};
}

Assembly::Written Assembly::write_file(const fs::path& path, const std::string& header,
                                       const Segment& segment) {
  std::vector<std::size_t> bounds = world_.all_gather(segment.size_bytes());
  bounds.insert(bounds.begin(), header.size());
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  const Range held(bounds[world_.rank()], bounds[world_.rank() + 1]);
  for (std::size_t& bound : bounds) {
    bound = std::min(round_up(bound, run_alignment), bounds.back());
  }
  bounds[0] = 0;

  Written written{.runs = Partition::from_bounds(world_, std::move(bounds))};
  if (destination_ != DatasetLocation::pieces) {
    // Together, or a rank that fails soon after would remove the file before a slow one opens it,
    // and that one's error would hide the cause.
    ranks::fail_together(world_, [&] { written.file = File::open(path, O_RDWR, folder_); });
    if (writer_) written.file.resize(written.runs.total());
  } else if (!written.runs.own().empty()) {
    written.start = written.runs.own().first;
    written.file = create_private(name_of_piece(path.native(), written.start));
  }
  if (world_.rank() == 0) written.file.write_at(0, bytes_of(header));
  send_ranges(
      world_, parts_by_rank({&held, 1}, written.runs),
      [&](std::uint64_t at, std::span<std::byte> into) {
        segment.read_back(at - held.first, into);
      },
      [&](std::uint64_t at, std::span<const std::byte> bytes) {
        written.file.write_at(at - written.start, bytes);
      });
  return written;
}

void Assembly::write(const Segment& segment, store::Spill& spill) {
  store::ArrayLayout& array = arrays_.emplace_back(segment.layout());
  array.bytes = world_.all_reduce(array.bytes);
  const auto [data_path, checksums_path] = create_files(array);
  Written data = write_file(data_path, array.data_header(), segment);

  Segment sums(spill, array.name, "u4");
  std::vector<std::byte> buffer(4 * run_alignment);
  const Range own = data.runs.own();
  for (std::uint64_t at = std::max(own.first, formats::padded_npy_header_bytes); at < own.last;
       at += buffer.size()) {
    const auto blocks = std::span(buffer).first(std::min(buffer.size(), own.last - at));
    data.file.read_at(at - data.start, blocks);
    for (std::size_t first = 0; first < blocks.size(); first += array.block_bytes) {
      sums.push(
          store::crc32c(blocks.subspan(first, std::min(array.block_bytes, blocks.size() - first))));
    }
  }
  Written checksums = write_file(checksums_path, array.checksums_header(), sums);

  if (host_copy_) {
    const auto complete = [&](const Written& written, std::uint64_t bytes) {
      const Range wanted(0, groups_.is_first() ? bytes : 0);
      groups_.complete(written.file, written.runs, {&wanted, 1});
    };
    const bool is_divided = HostCopy::is_divided(array.name);
    complete(data, is_divided ? formats::padded_npy_header_bytes : data.runs.total());
    complete(checksums, checksums.runs.total());
    if (is_divided) host_copy_->add(array.name, data.runs);
  } else if (destination_ == DatasetLocation::shared) {
    unsynced_.push_back(std::move(data.file));
    unsynced_.push_back(std::move(checksums.file));
  }
}

void Assembly::commit(const GraphInfo& info) {
  for (const File& file : std::exchange(unsynced_, {})) {
    file.sync();
  }
  world_.barrier();
  if (writer_) writer_->commit(dataset_kind, dataset_version, info.to_json());
  if (destination_ == DatasetLocation::pieces && world_.rank() == 0) {
    sources_.verify();
    create_private(folder_ / store::manifest_name)
        .write(bytes_of(store::manifest_text(dataset_kind, dataset_version, generation_,
                                             info.to_json(), arrays_)));
  }
  world_.barrier();
}

}  // namespace oarlock::graph
