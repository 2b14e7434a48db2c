// Lists the inputs once for the whole job.
#include "launch/files/inputs/inputs.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "launch/files/inputs/resume.hpp"
#include "launch/files/inputs/split.hpp"
#include "launch/files/places.hpp"

namespace oarlock::launch {
namespace {

std::vector<InputPiece> list_present(const Storage& storage, const std::string& location) {
  std::vector<InputPiece> listing = storage.at(location).list(location);
  if (listing.empty()) {
    throw_input_error("{} does not exist, or is neither a file nor a folder", printable(location));
  }
  return listing;
}

}  // namespace

const std::vector<InputPiece>& Shares::own_at(std::size_t place) const {
  static const std::vector<InputPiece> none;
  return own.empty() ? none : own.at(place);
}

Shares Shares::of(const std::vector<unsigned>& ranks) const {
  Shares shares{common};
  for (const unsigned rank : ranks) {
    if (!own.empty()) shares.own.push_back(own.at(rank));
  }
  return shares;
}

std::string input_folder(const Job& job, std::size_t index, unsigned rank) {
  return job.staging.split && index == 0 ? fmt::format("parts/{}", rank)
                                         : fmt::format("inputs/{}", index + 1);
}

InputPlan plan_inputs(const Job& job, const Storage& storage) {
  InputPlan plan;
  const auto add = [&](Shares& shares, const std::string& location, const std::string& name) {
    std::error_code absent;
    if (&shares == &plan.working && job.shares_paths() &&
        std::filesystem::is_other(location, absent))
      return plan.streams.push_back(location);
    std::ranges::move(named_below(name, list_present(storage, location)),
                      std::back_inserter(shares.common));
  };
  for (std::size_t index = 0; index < job.staging.inputs.size(); ++index) {
    const std::string& location = job.staging.inputs[index];
    if (is_used_in_place(job, index)) continue;
    const bool is_working = is_in_working_folder(job, index);
    Shares& shares = is_working ? plan.working : plan.fetched;
    const auto name_for = [&](unsigned rank) {
      return (is_working ? "" : input_folder(job, index, rank) + "/") + base_name(location);
    };
    if (index > 0 || !job.staging.split) {
      add(shares, location, name_for(0));
      continue;
    }
    Parts parts = split_input(list_present(storage, location), job.resources.ranks,
                              job.staging.header, storage.at(location));
    plan.header_bytes = parts.header_bytes;
    for (unsigned rank = 0; rank < parts.pieces.size(); ++rank)
      shares.own.push_back(named_below(name_for(rank), std::move(parts.pieces[rank])));
  }
  for (const std::string& location : job.staging.files) {
    if (has_own_working_folders(job)) add(plan.working, location, base_name(location));
  }
  if (job.staging.resume) plan_resume(job, *job.staging.resume, storage, plan);
  return plan;
}

void check_inputs_unchanged(const Job& job, const InputPlan& plan, const Storage& storage) {
  const auto version_of = [](const InputPiece& file) {
    return std::tuple(file.source, file.bytes, file.modified_nanoseconds);
  };
  std::set<decltype(version_of({}))> present;
  for (const InputPiece& file : plan_inputs(job, storage).fetched.common)
    present.insert(version_of(file));
  for (const InputPiece& file : plan.fetched.common) {
    if (file.is_folder || present.contains(version_of(file))) continue;
    throw_input_error("{} changed while the job read it; run the job again once it is complete",
                      printable(file.source));
  }
}

}  // namespace oarlock::launch
