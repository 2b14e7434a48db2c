// Reads and writes the list of owners.
#include "launch/files/inputs/resume.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/json/json_fields.hpp"
#include "launch/files/places.hpp"
#include "launch/task/ranks/placeholders.hpp"

namespace oarlock::launch {
namespace {

constexpr const char* owners_name = ".owners.json";

struct OwnerList {
  static constexpr unsigned current_version = 1;

  unsigned version = current_version;
  unsigned ranks = 0;
  std::vector<Owner> files;

  void fields(auto& field) {
    field("version", version);
    field("ranks", ranks);
    field("files", files);
  }
};

OwnerList read_owners(const InputPiece& file, const Job& job, Files& files) {
  OwnerList list;
  try {
    list = unpack<OwnerList>(files.read(file.source, 0, file.bytes));
  } catch (const InputError& error) {
    throw_input_error("--resume: {} is damaged: {}", printable(file.source), error.what());
  }
  if (list.version > OwnerList::current_version)
    throw_input_error("--resume: {} needs a later Oarlock", printable(file.source));
  const bool has_ranks =
      std::ranges::any_of(list.files, [](const Owner& one) { return one.rank.has_value(); });
  if (has_ranks && (list.ranks != job.resources.ranks || job.mpi)) {
    throw_input_error(
        "--resume: {} holds the files of {} independent ranks; run as many, or remove {} to give "
        "every rank all of the files",
        printable(parent_of(file.source)), list.ranks, owners_name);
  }
  const auto is_unsound = [&](const Owner& owner) {
    const std::string path = "/" + owner.first_name + "/";
    return owner.rank >= list.ranks || path.find("/../") != path.npos ||
           path.find("//") != path.npos;
  };
  if (std::ranges::any_of(list.files, is_unsound))
    throw_input_error("--resume: {} is damaged", printable(file.source));
  return list;
}

}  // namespace

void record_owners(const std::vector<Owner>& owners, unsigned ranks, const std::string& folder,
                   Files& files) {
  if (owners.empty()) return;
  files.create_file(folder + "/" + owners_name, pack(OwnerList{.ranks = ranks, .files = owners}));
}

void plan_resume(const Job& job, const std::string& folder, const Storage& storage,
                 InputPlan& plan) {
  Files& files = storage.at(folder);
  std::vector<InputPiece> listing = files.list(folder);
  if (listing.empty() || !listing[0].is_folder)
    throw_input_error("--resume: there is no folder {}", printable(folder));
  std::map<std::string, Owner> owners;
  if (const auto list = std::ranges::find(listing, owners_name, &InputPiece::name);
      list != listing.end()) {
    for (const Owner& owner : read_owners(*list, job, files).files)
      owners.emplace(owner.name, owner);
  }
  const bool has_two_folders = uses_placeholder(job, "output") && has_own_working_folders(job);
  plan.resumed = plan.resumed_working = {};
  for (InputPiece& piece : listing) {
    if (piece.name.empty() || piece.name == owners_name || piece.name == "_SUCCESS") continue;
    // A folder that holds listed files is made for them, wherever they go.
    const auto below = owners.lower_bound(piece.name + "/");
    if (below != owners.end() && below->first.starts_with(piece.name + "/")) continue;
    const auto found = owners.find(piece.name);
    const Owner owner = found == owners.end() ? Owner{piece.name, piece.name} : found->second;
    if (owner.kind > FolderKind::working) continue;
    const bool is_working = owner.kind == FolderKind::working;
    if (!is_working || has_two_folders) piece.name = owner.first_name;
    Shares& shares = is_working && has_two_folders ? plan.resumed_working : plan.resumed;
    if (owner.rank) shares.own.resize(job.resources.ranks);
    (owner.rank ? shares.own[*owner.rank] : shares.common).push_back(std::move(piece));
  }
}

}  // namespace oarlock::launch
