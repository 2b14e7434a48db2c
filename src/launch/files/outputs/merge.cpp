// Takes one kind of folder at a time, since the ranks' folders of one kind are versions of each
// other.
#include "launch/files/outputs/merge.hpp"

#include <algorithm>
#include <set>

namespace oarlock::launch {
namespace {

using Group = std::vector<WrittenFiles*>;

/// A resumed file stays, once, unless a rank has changed or removed it. In a checkpoint, it also
/// stays for the ranks that did not make the change.
void drop_spare_copies(const Group& group, bool keeps_each_version) {
  std::map<std::string, std::size_t> carried;
  std::map<std::string, std::size_t> present;
  for (const WrittenFiles* one : group) {
    for (const std::string& name : one->carried)
      ++carried[name];
    for (const InputPiece& piece : one->pieces)
      ++present[piece.name];
  }
  std::set<std::string> kept;
  for (WrittenFiles* one : group) {
    std::set<std::string> spare;
    for (const std::string& name : one->carried) {
      const bool stays =
          carried[name] == group.size() || (keeps_each_version && present[name] > carried[name]);
      if (!stays || !kept.insert(name).second) spare.insert(name);
    }
    std::erase_if(one->pieces, [&](const InputPiece& piece) { return spare.contains(piece.name); });
  }
}

/// Ranks on every host may create a file that only one host writes to. Returns the names that have
/// bytes on several.
std::vector<std::string> drop_empty_copies(const Group& group) {
  std::map<std::string, unsigned> written;
  for (const WrittenFiles* one : group) {
    for (const InputPiece& piece : one->pieces)
      written[piece.name] += piece.bytes > 0 ? 1 : 0;
  }
  std::set<std::string> kept_empty;
  for (WrittenFiles* one : group) {
    std::erase_if(one->pieces, [&](const InputPiece& piece) {
      return !piece.is_folder && piece.bytes == 0 &&
             (written[piece.name] > 0 || !kept_empty.insert(piece.name).second);
    });
  }
  std::vector<std::string> scattered;
  for (const auto& [name, hosts] : written) {
    if (hosts > 1) scattered.push_back(name);
  }
  return scattered;
}

std::string with_rank(std::string name, unsigned rank) {
  // Before the first dot, so that `.tar.gz` stays whole.
  const std::size_t dot = name.find('.', name.rfind('/') + 2);
  return name.insert(std::min(dot, name.size()), fmt::format(".rank{}", rank));
}

/// Renames any folder on a piece's path whose name a file or a link has taken.
void step_around_files(InputPiece& piece, unsigned rank, const Names& taken) {
  std::string path = piece.name + (piece.is_folder ? "/" : "");
  for (std::size_t end = 0; (end = path.find('/', end + 1)) != path.npos;) {
    std::string folder = path.substr(0, end);
    while (taken.contains(folder) && !taken.at(folder))
      folder = with_rank(folder, rank);
    path.replace(0, end, folder);
    end = folder.size();
  }
  piece.name = path.substr(0, path.size() - (piece.is_folder ? 1 : 0));
}

void add_folders_of(const InputPiece& piece, Names& taken) {
  for (std::size_t end = 0; (end = piece.name.find('/', end + 1)) != piece.name.npos;)
    taken.emplace(piece.name.substr(0, end), true);
  if (piece.is_folder) taken.emplace(piece.name, true);
}

void rename_clashes(const Group& group, Names& taken, bool is_shared, Merged& merged) {
  struct Entry {
    InputPiece* piece;
    unsigned rank;
    Owner owner;
  };
  std::vector<Entry> files;
  std::map<std::string, unsigned> uses;
  for (WrittenFiles* one : group) {
    const std::set<std::string> carried(one->carried.begin(), one->carried.end());
    for (InputPiece& piece : one->pieces) {
      const bool is_everyones = is_shared || carried.contains(piece.name);
      Owner owner{"", piece.name, one->kind,
                  is_everyones ? std::nullopt : std::optional(one->rank)};
      step_around_files(piece, one->rank, taken);
      add_folders_of(piece, taken);
      if (piece.is_folder) continue;
      files.push_back({&piece, one->rank, std::move(owner)});
      ++uses[piece.name];
    }
  }
  // The pieces of a scattered file cannot go back to one name.
  std::set<std::string> scattered;
  for (auto& [name, count] : uses) {
    if (is_shared && count > 1) scattered.insert(name);
    count += taken.emplace(name, false).second ? 0 : 1;
  }
  for (auto& [piece, rank, owner] : files) {
    const bool is_scattered = scattered.contains(piece->name);
    if (uses[piece->name] > 1) {
      do {
        piece->name = with_rank(piece->name, rank);
      } while (!taken.emplace(piece->name, false).second);
      ++merged.renamed;
    }
    owner.name = piece->name;
    if (is_scattered) owner.first_name = owner.name;
    if (owner.rank || owner.kind != FolderKind::output || owner.name != owner.first_name)
      merged.owners.push_back(std::move(owner));
  }
  merged.files += files.size();
}

}  // namespace

Merged merge(const std::vector<WrittenFiles*>& listings, Names taken, MergeOptions options) {
  std::map<FolderKind, Group> groups;
  for (WrittenFiles* one : listings)
    groups[one->kind].push_back(one);
  Merged merged;
  for (auto& [kind, group] : groups) {
    std::ranges::stable_sort(group, {}, &WrittenFiles::rank);
    drop_spare_copies(group, options.is_checkpoint && !options.is_shared);
    if (options.is_shared && kind <= FolderKind::input)
      std::ranges::move(drop_empty_copies(group), std::back_inserter(merged.scattered));
    rename_clashes(group, taken, options.is_shared, merged);
  }
  return merged;
}

}  // namespace oarlock::launch
