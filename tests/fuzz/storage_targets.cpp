// Fuzzes the readers of compressed files and archives, and of what a raw drive says of itself.
#include <archive.h>
#include <archive_entry.h>

#include <memory>
#include <stdexcept>

#include "base/files/memory_file.hpp"
#include "formats/input/line_reader.hpp"
#include "fuzz/targets.hpp"
#include "store/datasets/manifest.hpp"
#include "store/nvme/catalog.hpp"

namespace oarlock::test {
namespace {

/// `filter` and `format` are libarchive's names. The format "raw" holds one file.
std::string packed(const char* filter, const std::string& format, std::string_view text) {
  const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(),
                                                                       archive_write_free);
  if (filter != nullptr) archive_write_add_filter_by_name(writer.get(), filter);
  archive_write_set_format_by_name(writer.get(), format.c_str());
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  std::string bytes(8192, '\0');
  std::size_t used = 0;
  archive_write_open_memory(writer.get(), bytes.data(), bytes.size(), &used);
  for (const char* name : {"out/part-0.csv", "out/part-1.csv"}) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_set_pathname(entry.get(), name);
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(text));
    archive_write_header(writer.get(), entry.get());
    archive_write_data(writer.get(), text.data(), text.size());
    if (format == "raw") break;
  }
  if (archive_write_close(writer.get()) != ARCHIVE_OK) throw std::logic_error("cannot pack a seed");
  return bytes.substr(0, used);
}

std::vector<std::string> packed_seeds() {
  constexpr std::string_view text = "from,to\nK\xc3\xb6ln,Bern\nBern,Wien\n";
  std::vector<std::string> seeds{packed(nullptr, "ustar", text), packed(nullptr, "zip", text)};
  for (const char* filter : {"gzip", "bzip2", "xz", "zstd", "lz4"}) {
    seeds.push_back(packed(filter, "raw", text));
    seeds.push_back(packed(filter, "ustar", text));
  }
  return seeds;
}

/// Reads at most a megabyte, since a few bytes can unpack to far more.
void read_lines(std::string_view bytes) {
  MemoryFile file("input");
  file.file.write(bytes_of(bytes));
  formats::Input input({file.path});
  if (input.format() != formats::Format::text) throw InputError("no text");
  formats::LineReader reader(input, {});
  std::string buffer(reader.buffer_bytes(), '\0');
  for (std::size_t read = 0; read < mebibyte;) {
    const auto block = reader.next(buffer);
    if (!block) return;
    if (!block->text.ends_with('\n')) throw std::logic_error("a block ends inside a line");
    read += block->text.size();
  }
}

/// It is sealed anew, or next to no input would pass its checksum.
template <class Sealed>
Sealed parse_sealed(std::string_view bytes) {
  Json::Object content = Json::parse(bytes).as_object();
  std::erase_if(content, [](const auto& member) { return member.first == "checksum"; });
  const auto parsed = Sealed::parse(store::seal_manifest(content));
  if (!parsed) throw InputError("it is not ours");
  if (Sealed::parse(parsed->text()).value().text() != parsed->text())
    throw std::logic_error("it changes when it is written again");
  return *parsed;
}

/// A new file goes into a gap, so a wrong one would lose data.
void parse_catalog(std::string_view bytes) {
  const auto catalog = parse_sealed<store::Catalog>(bytes);
  for (const Range gap : catalog.gaps({mebibyte, gibibyte})) {
    for (const store::DriveEntry& entry : catalog.entries) {
      for (const store::DriveFile& file : entry.files) {
        if (file.bytes > 0 && file.position < gap.last && gap.first < file.position + file.bytes)
          throw std::logic_error("a gap holds a file");
      }
    }
  }
}

std::string catalog_seed() {
  store::Catalog catalog{.set = "a1", .sequence = 7};
  catalog.entries.push_back({.name = "x.npy"});
  catalog.entries.back().files = {{"x.npy", 2 * mebibyte, 100}, {"arcs", 8 * mebibyte, 1 << 21}};
  return catalog.text();
}

}  // namespace

std::vector<FuzzTarget> storage_targets() {
  return {{"packed", read_lines, packed_seeds()},
          {"drive_label",
           [](std::string_view bytes) { parse_sealed<store::DriveLabel>(bytes); },
           {store::DriveLabel{"a1", 1, 2}.text()}},
          {"drive_catalog", parse_catalog, {catalog_seed()}}};
}

}  // namespace oarlock::test
