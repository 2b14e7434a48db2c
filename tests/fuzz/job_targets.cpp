// Fuzzes the readers of programs, split tables, job records, stack samples and quantities.
#include <elf.h>

#include "base/files/memory_file.hpp"
#include "base/text/units.hpp"
#include "formats/input/line_reader.hpp"
#include "fuzz/targets.hpp"
#include "launch/files/inputs/header.hpp"
#include "launch/program/elf.hpp"
#include "profile/report/page.hpp"
#include "profile/report/summary.hpp"
#include "profile/report/trace.hpp"
#include "profile/report/traffic.hpp"
#include "profile/stacks/function_name.hpp"
#include "profile/stacks/script_samples.hpp"
#include "support/files.hpp"

namespace oarlock::test {
namespace {

void parse_elf(std::string_view bytes) {
  MemoryFile program("program");
  program.file.write(bytes_of(bytes));
  if (!launch::read_elf(program.path)) throw InputError("it is no program");
}

/// A program with a loader, its sections' names and a table of symbols.
std::string small_program() {
  struct {
    Elf64_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB}};
    Elf64_Phdr loader;
    Elf64_Shdr sections[2];
    Elf64_Sym symbol{.st_name = 19, .st_shndx = 1};
    char names[32] = "/ld.so\0.nv_fatbin\0\0MPI_Init";
  } image{};
  using Image = decltype(image);
  image.header.e_phoff = offsetof(Image, loader);
  image.header.e_phnum = 1;
  image.header.e_phentsize = sizeof(Elf64_Phdr);
  image.header.e_shoff = offsetof(Image, sections);
  image.header.e_shnum = 2;
  image.header.e_shentsize = sizeof(Elf64_Shdr);
  constexpr std::size_t names = offsetof(Image, names);
  image.loader = {.p_type = PT_INTERP, .p_offset = names, .p_filesz = 7};
  image.sections[0] = {.sh_name = 7, .sh_type = SHT_STRTAB, .sh_offset = names, .sh_size = 32};
  image.sections[1] = {.sh_type = SHT_SYMTAB,
                       .sh_offset = offsetof(Image, symbol),
                       .sh_size = sizeof(Elf64_Sym),
                       .sh_entsize = sizeof(Elf64_Sym)};
  return {reinterpret_cast<const char*>(&image), sizeof image};
}

void parse_table_start(std::string_view bytes) {
  const launch::TableStart start = launch::read_table_start("input.csv", bytes, std::nullopt);
  if (start.header_bytes > bytes.size() ||
      launch::row_bytes(bytes, start.separator.value_or(',')) > bytes.size())
    throw std::logic_error("a row is longer than its file");
}

/// Every kind of file gets the same lines. Process 1 is one that has not ended.
void parse_samples(std::string_view bytes) {
  static const TemporaryFolder folder;
  for (const char* name : {"stacks-definitions", "stacks-r-1", "stacks-python-1"})
    folder.write(name, bytes);
  profile::ScriptSamples samples;
  samples.read(folder.path());
  std::vector<profile::Stacks> all;
  samples.finish(100, all);
  if (all.empty()) throw InputError("it has no sample");
}

void parse_symbol(std::string_view bytes) {
  if (profile::function_name(std::string(bytes)) == bytes) throw InputError("it is not mangled");
}

void report_on(std::string_view bytes) {
  const profile::Report report(launch::Record::from_text(bytes));
  profile::summary_text(report);
  profile::page_text(report);
  report.to_json().dump();
  if (!report.job) return;
  profile::trace_text(*report.job);
  if (const auto traffic = profile::traffic_of(*report.job)) profile::traffic_text(*traffic);
}

std::string recorded(const std::string& name) {
  formats::Input input({fixture("profiles-v1/" + name)}, formats::Format::text);
  formats::LineReader reader(input, {});
  std::string buffer(reader.buffer_bytes(), '\0');
  std::string text;
  while (const auto block = reader.next(buffer))
    text += block->text;
  return text;
}

}  // namespace

std::vector<FuzzTarget> job_targets() {
  return {{"elf", parse_elf, {small_program()}},
          {"table_start",
           parse_table_start,
           {"# sales\nid,\"a\nb\"\n1,2.5\n2,3\n", "x;y\r\nx;2\r\n3;4\r\n", "a b c\n"}},
          {"samples",
           parse_samples,
           {"fit\037a.R\0373\0379\nline profiling: sample.interval=10000\n#File 1: a.R\n"
            "\"rbind\" 1#4 \"FUN\" \"lapply\" \n",
            "5000\037dot\037/lib/python3/x.py\0377\037main\037a.py\0372\n"}},
          {"symbol",
           parse_symbol,
           {"_ZN2ns6SolverIdE4stepEi",
            "_ZNSt17_Function_handlerIFvvEZ4mainEUlvE_E9_M_invokeERKSt9_Any_data"}},
          {"record",
           report_on,
           {recorded("sweep.json"), recorded("imbalance.openmpi-imbalance.planted.json.gz"),
            recorded("gc.r-garbage.planted.json.gz")}},
          {"size", [](std::string_view bytes) { parse_size(bytes); }, {"1.5GiB", "2GB"}},
          {"duration",
           [](std::string_view bytes) { format_seconds(parse_duration(bytes)); },
           {"1h30m", "1:30:00"}}};
}

}  // namespace oarlock::test
