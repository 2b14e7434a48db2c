// Which bytes of a job's inputs and files each host and rank gets.
#pragma once

#include <string>
#include <vector>

#include "launch/files/files.hpp"
#include "launch/job.hpp"

namespace oarlock::launch {

/// Names are below a host's scratch folder.
struct InputPlan {
  /// What every host fetches.
  std::vector<Piece> whole;
  /// What each rank gets of a split input.
  std::vector<std::vector<Piece>> parts;
};

/// Throws InputError for an input that is missing, or that cannot be split.
InputPlan plan_inputs(const Job& job, const Storage& storage);

/// Where a rank finds input `index`, or `--file` number `index`, on a host with this `scratch`.
std::string input_path(const Job& job, std::size_t index, unsigned rank,
                       const std::filesystem::path& scratch);
std::string file_path(const Job& job, std::size_t index, const std::filesystem::path& scratch);

/// Deals whole files so that the parts are nearly equal. Hadoop's hidden files are left out.
std::vector<std::vector<Piece>> deal_files(const std::vector<Piece>& listing, unsigned parts);

/// Cuts a file into parts of nearly equal size, each of whole lines.
std::vector<Piece> cut_at_lines(const Piece& file, unsigned parts, Files& files);

}  // namespace oarlock::launch
