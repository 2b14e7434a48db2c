// Checks, names and commits outputs.
#include "launch/files/outputs.hpp"

#include <map>

#include "base/output_file.hpp"
#include "base/units.hpp"

namespace oarlock::launch {
namespace {

bool is_local_file(const Job& job) {
  return job.staging.output_is_file && !is_uri(*job.staging.output);
}

void copy_to_output_file(const std::string& source, const Job& job) {
  OutputFile output(*job.staging.output, job.staging.force);
  const File file = File::open(source);
  std::string block(mebibyte, '\0');
  while (const std::size_t count = file.read(std::as_writable_bytes(std::span(block)))) {
    output.write({block.data(), count});
  }
  output.commit();
}

}  // namespace

std::string stage_of(const Job& job) {
  return fmt::format("{}/.oarlock-{}", parent_of(*job.staging.output), job.id);
}

void check_destination(const Job& job, const Storage& storage) {
  if (!job.staging.output) return;
  const std::string& output = *job.staging.output;
  if (is_local_file(job)) return check_output(output, job.staging.force);
  Files& files = storage.at(output);
  if (files.exists(output)) {
    if (!job.staging.force) {
      throw_input_error("{} exists already; choose another output, or replace it with --force",
                        printable(output));
    }
    if (job.staging.output_is_file && files.list(output).at(0).is_folder) {
      throw_input_error("{} is a folder; --output names one file", printable(output));
    }
  }
  try {
    files.check_creatable(output);
  } catch (const LinkClosed&) {
    throw;
  } catch (const Error& error) {
    throw_input_error("cannot write {}: {}", printable(output), error.what());
  }
}

void commit_output(const Job& job, const Storage& storage) {
  const std::string& output = *job.staging.output;
  Files& files = storage.at(output);
  const std::string stage = stage_of(job);
  const std::string made = job.staging.output_is_file ? stage + "/" + base_name(output) : stage;
  if (!job.staging.output_is_file) files.create_empty_file(stage + "/_SUCCESS");
  try {
    if (is_local_file(job)) {
      copy_to_output_file(made, job);
    } else if (job.staging.force && files.exists(output)) {
      const std::string replaced = fmt::format("{}.replaced-{}", output, job.id);
      files.rename(output, replaced);
      files.rename(made, output);
      files.remove(replaced);
    } else {
      files.rename(made, output);
    }
  } catch (const Error& error) {
    // The results may have taken days.
    const std::string kept = fmt::format("{}.{}", output, job.id);
    files.rename(made, kept);
    throw_error("{}; the job's output is at {}", error.what(), printable(kept));
  }
  files.remove(stage);
}

std::string keep_failed_output(const Job& job, const Storage& storage) {
  std::string kept = fmt::format("{}.failed-{}", *job.staging.output, job.id);
  storage.at(kept).rename(stage_of(job), kept);
  return kept;
}

std::size_t resolve_clashes(const std::vector<Harvest*>& harvests) {
  std::map<std::string, unsigned> uses;
  for (const Harvest* harvest : harvests) {
    for (const Piece& piece : harvest->pieces) {
      ++uses[piece.name];
    }
  }
  std::size_t renamed = 0;
  for (Harvest* harvest : harvests) {
    for (Piece& piece : harvest->pieces) {
      if (piece.is_folder || uses[piece.name] == 1) continue;
      // Before the first dot, so that `.tar.gz` stays whole.
      const std::size_t dot = piece.name.find('.', piece.name.rfind('/') + 2);
      do {
        piece.name.insert(std::min(dot, piece.name.size()), fmt::format(".rank{}", harvest->rank));
      } while (!uses.emplace(piece.name, 1).second);
      ++renamed;
    }
  }
  return renamed;
}

}  // namespace oarlock::launch
