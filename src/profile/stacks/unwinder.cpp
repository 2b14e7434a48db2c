// libdw sees only the shared space: each word that it reads from a stack is translated if it points
// into code.
#include "profile/stacks/unwinder.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <ranges>

#include "profile/stacks/code_file.hpp"

namespace oarlock::profile {
namespace {

/// No real address is this high.
constexpr std::uint64_t shared_space = std::uint64_t{1} << 60;
constexpr std::size_t most_code_files = 4096;
constexpr std::size_t most_frames = 128;

}  // namespace

class Unwinder::State {
 public:
  State() {
    if (libdw() == nullptr) throw Error("libdw is missing; install libdw1 or elfutils-libs");
    OARLOCK_DW(elf_version)(EV_CURRENT);
    // The usual search would also ask any debuginfod server that the environment names.
    callbacks_ = {.find_elf = CodeFile::find_elf,
                  .find_debuginfo = OARLOCK_DW(dwfl_build_id_find_debuginfo)};
    session_ = OARLOCK_DW(dwfl_begin)(&callbacks_);
    if (session_ == nullptr) throw Error("libdw does not start");
  }
  ~State() { OARLOCK_DW(dwfl_end)(session_); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  std::vector<Frame> unwind(std::vector<Code>& code, const Registers& registers,
                            std::span<const std::byte> stack) {
    for (Code& mapping : code) {
      if (!mapping.placed) mapping.placed = place(mapping);
    }
    sample_ = {&code, registers, stack};
    sample_.registers.back() = translated(registers.back());
    add_frame(sample_.registers.back());
    if (sample_.frames.empty()) return {{"[unknown]", ""}};
    if (!is_attached_) attach();
    const auto visit = [](Dwfl_Frame* frame, void* erased) -> int {
      State& self = *static_cast<State*>(erased);
      Dwarf_Addr address = 0;
      if (std::exchange(self.sample_.is_first, false)) return DWARF_CB_OK;
      // A return address may be the first of the next function.
      const bool goes_on =
          OARLOCK_DW(dwfl_frame_pc)(frame, &address, nullptr) && self.add_frame(address - 1);
      return goes_on ? DWARF_CB_OK : DWARF_CB_ABORT;
    };
    if (is_attached_) OARLOCK_DW(dwfl_getthread_frames)(session_, 1, visit, this);
    return std::move(sample_.frames);
  }

  std::optional<SourceLine> line_at(std::uint64_t address) {
    const CodeFile* const file = file_at(address);
    return file != nullptr ? file->line_at(address) : std::nullopt;
  }

 private:
  struct Sample {
    const std::vector<Code>* code = nullptr;
    Registers registers{};
    std::span<const std::byte> stack;
    std::vector<Frame> frames;
    bool is_first = true;
  };

  CodeFile* file_at(std::uint64_t address) {
    const std::uint64_t number = (address - shared_space) / CodeFile::room;
    return number < files_.size() ? &files_[number] : nullptr;
  }

  std::uint64_t place(const Code& mapping) {
    if (mapping.path == "[stack]") return 0;
    for (const CodeFile& file : files_) {
      if (file.is(mapping.path, mapping.inode)) return file.address_of(mapping.file_offset);
    }
    if (files_.size() == most_code_files) return 0;
    const std::uint64_t base = shared_space + CodeFile::room * files_.size();
    return files_.emplace_back(mapping.path, mapping.inode, session_, base)
        .address_of(mapping.file_offset);
  }

  std::uint64_t translated(std::uint64_t word) const {
    for (const Code& mapping : std::views::reverse(*sample_.code)) {
      if (word < mapping.start || word >= mapping.end) continue;
      return mapping.placed == 0 ? word : *mapping.placed + (word - mapping.start);
    }
    return word;
  }

  bool add_frame(std::uint64_t address) {
    CodeFile* const file = file_at(address);
    if (file == nullptr || sample_.frames.size() == most_frames) return false;
    sample_.frames.push_back({file->function_at(address), file->name(), address});
    return true;
  }

  /// To one made-up thread, which is whichever was sampled. It needs a module to tell the
  /// architecture by.
  void attach() {
    static constexpr Dwfl_Thread_Callbacks thread{
        .next_thread = [](Dwfl*, void*, void**) -> pid_t { return 0; },
        .get_thread = [](Dwfl*, pid_t, void* erased,
                         void** own) { return (*own = erased) != nullptr; },
        .memory_read =
            [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* erased) {
              constexpr std::size_t stack_pointer = 7;
              const State& self = *static_cast<State*>(erased);
              const std::span<const std::byte> stack = self.sample_.stack;
              const std::uint64_t offset = address - self.sample_.registers[stack_pointer];
              if (offset >= stack.size() || stack.size() - offset < sizeof *word) return false;
              std::memcpy(word, &stack[offset], sizeof *word);
              *word = self.translated(*word);
              return true;
            },
        .set_initial_registers =
            [](Dwfl_Thread* own, void* erased) {
              const Registers& registers = static_cast<State*>(erased)->sample_.registers;
              return OARLOCK_DW(dwfl_thread_state_registers)(own, 0, registers.size(),
                                                             registers.data());
            }};
    is_attached_ = OARLOCK_DW(dwfl_attach_state)(session_, nullptr, 1, &thread, this);
  }

  Dwfl_Callbacks callbacks_{};
  Dwfl* session_ = nullptr;
  bool is_attached_ = false;
  /// In the order of their places. libdw holds pointers to them.
  std::deque<CodeFile> files_;
  Sample sample_;
};

Unwinder::Unwinder() : state_(std::make_unique<State>()) {}

Unwinder::~Unwinder() = default;

std::vector<Unwinder::Frame> Unwinder::unwind(std::vector<Code>& code, const Registers& registers,
                                              std::span<const std::byte> stack) {
  return state_->unwind(code, registers, stack);
}

std::optional<SourceLine> Unwinder::line_at(std::uint64_t address) const {
  return state_->line_at(address);
}

}  // namespace oarlock::profile
