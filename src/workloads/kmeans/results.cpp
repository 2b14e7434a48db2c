// Labels go to their file as the last pass makes them, so they are never all in memory.
#include "kmeans/results.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "formats/fields.hpp"

namespace oarlock::kmeans {
namespace {

std::string extension_of(const std::string& name) {
  return lower_case(std::filesystem::path(name).extension().string());
}

template <class T>
std::string_view text_of(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// The shortest text that reads back exactly. A whole number gets `.0`, so that no row of centres
/// looks like a header.
void write_centres_as_text(const Matrix& centres, char separator, const OutputFile& output) {
  std::string text;
  for (std::size_t row = 0; row < centres.rows(); ++row) {
    for (const double value : centres.row(row)) {
      const std::size_t start = text.size();
      fmt::format_to(std::back_inserter(text), "{}", value);
      if (text.find_first_of(".e", start) == std::string::npos) text += ".0";
      text += separator;
    }
    text.back() = '\n';
    if (text.size() >= 64 * kibibyte) output.write(std::exchange(text, {}));
  }
  output.write(text);
}

void write_centres(const Matrix& centres, const std::string& name, const OutputFile& output) {
  const std::string extension = extension_of(name);
  if (extension == ".npy") return output.write(npy_of(centres));
  write_centres_as_text(centres, extension == ".csv" ? ',' : '\t', output);
}

LabelSink label_writer(const std::string& name, std::uint64_t rows, const OutputFile& output) {
  if (extension_of(name) == ".npy") {
    output.write(formats::make_npy_header("i4", {rows}));
    return [&output](std::span<const Label> labels) { output.write(text_of(labels)); };
  }
  return [&output](std::span<const Label> labels) {
    std::string text(labels.size() * sizeof "4194304", '\0');
    char* end = text.data();
    for (const Label label : labels) {
      end = fmt::format_to(end, FMT_COMPILE("{}\n"), label);
    }
    output.write({text.data(), end});
  };
}

void note_doubts(const Clustering& result, const Options& options, Console& console) {
  if (const auto empty = std::ranges::count(result.sizes, 0U); empty > 0 && result.iterations > 0) {
    console.note(fmt::format(
        "{} of the {} clusters {} empty; there may be fewer distinct points than clusters", empty,
        options.clusters, empty == 1 ? "is" : "are"));
  }
}

}  // namespace

void check_output_names(const Outputs& outputs) {
  for (const auto& name : {outputs.centres, outputs.labels}) {
    const auto format = promised_format(name.value_or(""));
    if (!format || format == ".npy") continue;
    throw_input_error("cannot write {} as {}; end the name in .npy, .csv, .tsv or .txt",
                      printable(*name), *format);
  }
}

std::string npy_of(const Matrix& matrix) {
  return formats::make_npy_header("f8", {matrix.rows(), matrix.columns})
      .append(text_of(std::span(matrix.values)));
}

Json cluster_to_files(const Points& points, const Options& options, std::optional<Matrix> start,
                      const Outputs& outputs, const Job& job) {
  const bool reports = job.world.rank() == 0;
  std::optional<OutputFile> centres;
  std::optional<OutputFile> labels;
  if (reports && outputs.centres) centres.emplace(*outputs.centres, outputs.force);
  if (reports && outputs.labels) labels.emplace(*outputs.labels, outputs.force);
  const LabelSink sink =
      labels ? label_writer(*outputs.labels, points.rows(), *labels) : LabelSink();

  const Clustering result = cluster(points, options, std::move(start), sink, job);
  if (!reports) return {};
  if (centres) write_centres(result.centres, *outputs.centres, *centres);
  // The labels are the likelier to find the disk full.
  if (labels) labels->commit();
  if (centres) centres->commit();
  note_doubts(result, options, job.console);
  return Json::Object{{"points", points.rows()},
                      {"dimensions", points.columns()},
                      {"clusters", options.clusters},
                      {"inertia", result.inertia},
                      {"iterations", result.iterations},
                      {"converged", result.converged},
                      {"sizes", Json::List(result.sizes.begin(), result.sizes.end())},
                      {"ranks", job.world.size()},
                      {"threads", job.team.size()},
                      {"device", result.device},
                      {"seconds", result.seconds},
                      {"seeding_seconds", result.seeding_seconds},
                      {"load_seconds", result.load_seconds},
                      {"bytes_read", result.bytes_read}};
}

}  // namespace oarlock::kmeans
