// Tells datasets from sources, and imports sources through the cache folder.
#include "graph/import/open_input.hpp"

#include "graph/import/merge/merge.hpp"
#include "graph/import/migration/migration.hpp"
#include "graph/import/ranks/import_on_ranks.hpp"
#include "ranks/fail_together.hpp"
#include "store/datasets/dataset.hpp"
#include "store/datasets/user_input.hpp"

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

store::CachedImport make_undirected_cached(const fs::path& original, BuildOptions options,
                                           Team& team, Console& console) {
  options.force = true;
  const auto files = [&] { return dataset_files(original); };
  return store::ImportCache().obtain(
      {original, fmt::format("{} {} made undirected", dataset_kind, dataset_version), files},
      [](const fs::path& found) { info_of(found); },
      [&](const fs::path& into) { write_undirected(original, into, options, team, console); });
}

void note_import(const formats::Inputs& inputs, const GraphInfo& info, Console& console) {
  console.note(fmt::format("imported {}: {} vertices, {} edges{}", formats::name_of(inputs),
                           format_count(info.vertices), format_count(info.edges),
                           info.merged_edges > 0
                               ? fmt::format(", {} repeats merged", format_count(info.merged_edges))
                               : ""));
}

/// `import` gets the entry's folder, if that is missing or stale.
OpenedInput open_cached(const formats::Inputs& inputs, const ReadOptions& read,
                        const BuildOptions& options, Console& console,
                        FunctionRef<Imported(const fs::path&)> import) {
  const auto fill = [&](const fs::path& entry) {
    const auto [info, notes] = import(entry);
    store::ImportCache::keep_notes(entry, notes);
    note_import(inputs, info, console);
  };
  const formats::Inputs vertices =
      read.vertices ? formats::Inputs{*read.vertices} : formats::Inputs();
  return OpenedInput(store::import_cached(
      inputs, vertices, options_key(read, options), console,
      [](const fs::path& entry) { info_of(entry); }, fill));
}

/// Collective.
bool shares_cache_folder(World& world) {
  const store::ImportCache cache;
  std::optional<store::CachedImport> trial;
  if (world.rank() == 0) trial.emplace(cache.import_temporary("a trial", [](const fs::path&) {}));
  std::string name = trial ? trial->path().filename() : "";
  world.broadcast(name);
  std::error_code absent;
  return world.all_reduce(fs::exists(cache.folder() / name, absent), Reduction::min);
}

/// Collective. Rank 0 looks into the cache, and calls on the others if there is an import to do.
OpenedInput open_in_shared_cache(World& world, const formats::Inputs& inputs,
                                 const ReadOptions& read, const BuildOptions& options, Team& team,
                                 Console& console) {
  const fs::path cache = store::ImportCache().folder();
  // The name of the entry to import, or none once it is there.
  const auto agree_on = [&](std::string name) {
    world.broadcast(name);
    return name;
  };
  const auto import = [&](const std::string& name) -> Imported {
    return import_on_ranks({world}, inputs, read, cache / name, options, team, console);
  };
  if (world.rank() != 0) {
    for (std::string name = agree_on(""); !name.empty(); name = agree_on("")) {
      import(name);
    }
    return OpenedInput(cache / agree_on(""));
  }
  OpenedInput opened = open_cached(inputs, read, options, console, [&](const fs::path& entry) {
    return import(agree_on(entry.filename()));
  });
  agree_on("");
  agree_on(opened.path().filename());
  return opened;
}

/// Collective.
OpenedInput open_host_copies(const RankImport& ranks, const formats::Inputs& inputs,
                             const ReadOptions& read, const BuildOptions& options, Team& team,
                             Console& console) {
  const WriterGroups hosts(ranks.world, true);
  OpenedInput opened = hosts.is_first() ? OpenedInput(store::ImportCache().import_temporary(
                                              formats::name_of(inputs), [](const fs::path&) {}))
                                        : OpenedInput(fs::path());
  const fs::path folder = hosts.from_first(opened.path());
  if (!hosts.is_first()) opened = OpenedInput(folder);
  const auto imported = import_on_ranks(ranks, inputs, read, folder, options, team, console);
  note_import(inputs, imported.info, console);
  opened.mark_as_copy(imported.host_copy);
  return opened;
}

}  // namespace

void refuse_import_options(const std::string& dataset, const ReadOptions& read,
                           const BuildOptions& options) {
  const std::initializer_list<std::pair<bool, std::string_view>> flags{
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

bool makes_undirected(const std::string& dataset, const ReadOptions& read) {
  if (read.undirected && read.directed)
    throw InputError("--directed contradicts --undirected; pass one of them");
  return read.undirected && info_of(dataset).directed;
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
    OpenedInput opened = needs_migration(inputs[0])
                             ? OpenedInput(migrate_cached(inputs[0], options, team, console))
                             : OpenedInput(fs::path(inputs[0]));
    if (!makes_undirected(inputs[0], read)) return opened;
    return OpenedInput(make_undirected_cached(opened.path(), options, team, console));
  }
  BuildOptions into_entry = options;
  into_entry.force = true;
  return open_cached(inputs, read, options, console, [&](const fs::path& entry) {
    return import_graph(inputs, read, entry, into_entry, team, console);
  });
}

OpenedInput open_input(World& world, const formats::Inputs& given, RankInputs kind,
                       const ReadOptions& read, BuildOptions options, Team& team,
                       Console& console) {
  if (world.size() == 1) return open_input(given, read, options, team, console);
  formats::Inputs inputs = given;
  bool is_dataset = false;
  ranks::fail_together(world, [&] {
    if (world.rank() != 0) return;
    inputs = formats::expand_patterns(given);
    is_dataset = store::names_dataset(inputs);
    // A missing file then fails on every rank.
    if (!is_dataset) source_files(inputs, read);
  });
  if (!world.all_reduce(is_dataset)) {
    options.force = true;
    if (kind == RankInputs::same && shares_cache_folder(world))
      return open_in_shared_cache(world, inputs, read, options, team, console);
    return open_host_copies({world, DatasetLocation::host_copies, kind}, inputs, read, options,
                            team, console);
  }
  // One rank migrates an old dataset for all that share its cache folder, with its host's budget.
  // That decides whether to renumber, so the hosts must agree on it.
  options.memory_bytes =
      world.all_reduce(options.memory_bytes * world.ranks_on_host(), Reduction::min);
  std::optional<OpenedInput> opened;
  for (const bool is_its_turn : {world.rank() == 0, world.rank() != 0}) {
    ranks::fail_together(world, [&] {
      if (!is_its_turn) return;
      inputs = formats::expand_patterns(inputs);
      if (!store::names_dataset(inputs)) {
        throw_input_error("its host lacks {}; put that on a file system that the hosts share",
                          printable(inputs[0]));
      }
      opened = open_input(inputs, read, options, team, console);
    });
  }
  if (opened->path() != inputs[0]) opened->mark_as_copy();
  return std::move(*opened);
}

}  // namespace oarlock::graph
