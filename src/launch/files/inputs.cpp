// Lists the inputs once for the whole job, and splits the first.
#include "launch/files/inputs.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"

namespace oarlock::launch {
namespace {

using namespace std::string_view_literals;

bool is_used_in_place(const Job& job, const std::string& location) {
  return job.shares_paths() && !is_uri(location);
}

std::string input_name(const Job& job, std::size_t index, unsigned rank) {
  const std::string name = base_name(job.staging.inputs[index]);
  return job.staging.split && index == 0 ? fmt::format("parts/{}/{}", rank, name)
                                         : fmt::format("inputs/{}/{}", index + 1, name);
}

std::string file_name(const Job& job, std::size_t index) {
  return "files/" + base_name(job.staging.files[index]);
}

std::vector<Piece> list_present(const Storage& storage, const std::string& location) {
  std::vector<Piece> listing = storage.at(location).list(location);
  if (listing.empty()) {
    throw_input_error("{} does not exist, or is neither a file nor a folder", printable(location));
  }
  return listing;
}

void check_is_text(const Piece& file, Files& files) {
  const std::string start = files.read(file.source, 0, 4096);
  const auto begins_it = [&](std::string_view magic) { return start.starts_with(magic); };
  if (start.find('\0') != std::string::npos ||
      std::ranges::any_of(std::array{"\x1f\x8b"sv, "\x28\xb5\x2f\xfd"sv, "PAR1\x15"sv},
                          begins_it) ||
      (begins_it("BZh") && start.find("1AY&SY") == 4)) {
    throw_input_error(
        "--split cuts a file at the ends of lines, but {} is compressed or binary; give a folder, "
        "whose files are dealt whole",
        printable(file.source));
  }
}

std::vector<std::vector<Piece>> split(const std::vector<Piece>& listing, unsigned ranks,
                                      Files& files) {
  if (listing[0].is_folder) return deal_files(listing, ranks);
  check_is_text(listing[0], files);
  std::vector<std::vector<Piece>> parts;
  for (const Piece& piece : cut_at_lines(listing[0], ranks, files)) {
    parts.push_back({piece});
  }
  return parts;
}

}  // namespace

std::string input_path(const Job& job, std::size_t index, unsigned rank,
                       const std::filesystem::path& scratch) {
  const std::string& location = job.staging.inputs[index];
  if (is_used_in_place(job, location) && !(job.staging.split && index == 0)) return location;
  return scratch / input_name(job, index, rank);
}

std::string file_path(const Job& job, std::size_t index, const std::filesystem::path& scratch) {
  const std::string& location = job.staging.files[index];
  return is_used_in_place(job, location) ? location : (scratch / file_name(job, index)).string();
}

InputPlan plan_inputs(const Job& job, const Storage& storage) {
  InputPlan plan;
  const auto add_whole = [&](const std::string& location, const std::string& name) {
    if (is_used_in_place(job, location) && std::filesystem::exists(location)) return;
    std::ranges::move(named_below(name, list_present(storage, location)),
                      std::back_inserter(plan.whole));
  };
  for (std::size_t index = 0; index < job.staging.inputs.size(); ++index) {
    const std::string& location = job.staging.inputs[index];
    if (index > 0 || !job.staging.split) {
      add_whole(location, input_name(job, index, 0));
      continue;
    }
    plan.parts = split(list_present(storage, location), job.resources.ranks, storage.at(location));
    for (unsigned rank = 0; rank < plan.parts.size(); ++rank) {
      plan.parts[rank] = named_below(input_name(job, index, rank), std::move(plan.parts[rank]));
    }
  }
  for (std::size_t index = 0; index < job.staging.files.size(); ++index) {
    add_whole(job.staging.files[index], file_name(job, index));
  }
  return plan;
}

std::vector<std::vector<Piece>> deal_files(const std::vector<Piece>& listing, unsigned parts) {
  std::vector<Piece> files;
  std::ranges::copy_if(listing, std::back_inserter(files), [](const Piece& piece) {
    // A partition's folder, such as `_day=1`, is not hidden.
    const auto is_hidden = [](const std::string& part) {
      return part.starts_with('.') || (part.starts_with('_') && part.find('=') == part.npos);
    };
    return !piece.is_folder && std::ranges::none_of(std::filesystem::path(piece.name), is_hidden);
  });
  std::ranges::stable_sort(files, std::greater(), &Piece::bytes);

  std::vector<std::vector<Piece>> dealt(parts, {listing[0]});
  std::set<std::pair<std::uint64_t, unsigned>> loads;
  for (unsigned part = 0; part < parts; ++part) {
    loads.emplace(0, part);
  }
  for (Piece& file : files) {
    const auto [load, part] = loads.extract(loads.begin()).value();
    loads.emplace(load + file.bytes + 1, part);
    dealt[part].push_back(std::move(file));
  }
  return dealt;
}

std::vector<Piece> cut_at_lines(const Piece& file, unsigned parts, Files& files) {
  const auto line_start_from = [&](std::uint64_t at) {
    for (--at; at < file.bytes;) {
      const std::string block = files.read(file.source, at, 16384);
      if (block.empty()) throw_error("{} shrank while it was being split", file.source);
      if (const std::size_t end = block.find('\n'); end != block.npos) return at + end + 1;
      at += block.size();
    }
    return file.bytes;
  };
  std::vector<Piece> pieces(parts, file);
  std::uint64_t start = 0;
  for (unsigned part = 0; part < parts; ++part) {
    const std::uint64_t even =
        file.bytes / parts * (part + 1) + file.bytes % parts * (part + 1) / parts;
    const std::uint64_t end = even > start ? std::min(line_start_from(even), file.bytes) : start;
    pieces[part].offset = start;
    pieces[part].bytes = end - std::exchange(start, end);
  }
  return pieces;
}

}  // namespace oarlock::launch
