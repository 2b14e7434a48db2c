// Tells datasets from sources, and imports sources through the cache folder.
#include "graph/import/open_input.hpp"

#include "graph/import/migration.hpp"
#include "store/dataset.hpp"
#include "store/user_input.hpp"

namespace oarlock::graph {
namespace {

namespace fs = std::filesystem;

GraphInfo info_of(const fs::path& dataset) {
  return GraphInfo::from_json(store::Dataset(dataset, dataset_kind, dataset_version).attributes());
}

/// Whether the dataset gives the answers that an import with `wanted` would.
bool has_merged_as(const GraphInfo& info, Duplicates wanted) {
  if (wanted == Duplicates::both || wanted == info.duplicates) return true;
  return info.weighted ? info.merged_edges == 0 : wanted == Duplicates::min;
}

std::string options_key(ReadOptions read, const BuildOptions& options) {
  if (read.vertices) read.vertices = fs::absolute(*read.vertices);
  return fmt::format("{} {} {} repeats={}{}", dataset_kind, dataset_version, read.fingerprint(),
                     name_of(options.duplicates), options.wide_vertices ? " wide" : "");
}

store::CachedImport migrate_cached(const fs::path& original, BuildOptions options, Team& team,
                                   Console& console) {
  options.force = true;
  const auto files = [&] { return dataset_files(original); };
  const std::string key = fmt::format("{} {} from version 1{}", dataset_kind, dataset_version,
                                      options.wide_vertices ? " wide" : "");
  console.note(fmt::format(
      "{0} has format version 1, so this reads a migrated copy in the cache folder; to keep one "
      "elsewhere, run: oarlock graph import {0} NEW.oar",
      printable(original.string())));
  return store::ImportCache().obtain(
      {original, key, files}, [](const fs::path& found) { info_of(found); },
      [&](const fs::path& into) { migrate_graph(original, into, options, team, console); });
}

}  // namespace

void refuse_import_options(const std::string& dataset, const ReadOptions& read,
                           const BuildOptions& options) {
  const std::initializer_list<std::pair<bool, std::string_view>> flags{
      {read.undirected && info_of(dataset).directed, "--undirected"},
      {read.directed && !info_of(dataset).directed, "--directed"},
      {read.vertices.has_value(), "--vertices"},
      {read.from.has_value(), "--from"},
      {read.to.has_value(), "--to"},
      {read.weight.has_value(), "--weight"},
      {read.text_ids && info_of(dataset).ids != IdKind::text, "--ids"},
      {!has_merged_as(info_of(dataset), options.duplicates), "--duplicates"}};
  std::vector<std::string_view> refused = read.table.given();
  for (const auto& [given, flag] : flags) {
    if (given) refused.push_back(flag);
  }
  if (!refused.empty()) {
    throw_input_error(
        "{0} applies to an import, and {1} is a dataset already; leave {0} out, or import the "
        "source again with it",
        refused[0], dataset);
  }
}

OpenedInput::OpenedInput(fs::path dataset) : path_(std::move(dataset)) {}

OpenedInput::OpenedInput(store::CachedImport entry)
    : path_(entry.path()), entry_(std::make_unique<store::CachedImport>(std::move(entry))) {}

OpenedInput::~OpenedInput() = default;
OpenedInput::OpenedInput(OpenedInput&&) noexcept = default;
OpenedInput& OpenedInput::operator=(OpenedInput&&) noexcept = default;

bool OpenedInput::imported() const {
  return entry_ && entry_->imported();
}

bool OpenedInput::discard() {
  if (entry_) entry_->discard();
  return entry_ != nullptr;
}

OpenedInput open_input(const formats::Inputs& given, const ReadOptions& read,
                       const BuildOptions& options, Team& team, Console& console) {
  const formats::Inputs inputs = formats::expand_patterns(given);
  if (store::names_dataset(inputs)) {
    refuse_import_options(inputs[0], read, options);
    if (!needs_migration(inputs[0])) return OpenedInput(fs::path(inputs[0]));
    return OpenedInput(migrate_cached(inputs[0], options, team, console));
  }
  const auto import = [&](const fs::path& entry) {
    BuildOptions into_entry = options;
    into_entry.force = true;
    const auto [info, notes] = import_graph(inputs, read, entry, into_entry, team, console);
    store::ImportCache::keep_notes(entry, notes);
    console.note(fmt::format(
        "imported {}: {} vertices, {} edges{}", formats::name_of(inputs),
        format_count(info.vertices), format_count(info.edges),
        info.merged_edges > 0 ? fmt::format(", {} repeats merged", format_count(info.merged_edges))
                              : ""));
  };
  const formats::Inputs vertices =
      read.vertices ? formats::Inputs{*read.vertices} : formats::Inputs();
  return OpenedInput(store::import_cached(
      inputs, vertices, options_key(read, options), console,
      [](const fs::path& entry) { info_of(entry); }, import));
}

}  // namespace oarlock::graph
