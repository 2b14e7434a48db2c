// Reads standard input only when it is ready, since its flags are shared with the user's shell.
#include "launch/gang/input_source.hpp"

#include <unistd.h>

#include "launch/process/event_loop.hpp"

namespace oarlock::launch {

InputSource::InputSource(bool replays) {
  if (replays) kept_ = File::scratch(std::filesystem::temp_directory_path());
}

int InputSource::descriptor() const {
  // A job in the background would be stopped for reading its terminal.
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  const bool is_anothers = foreground >= 0 && foreground != getpgrp();
  return folder_ || has_ended_ || is_anothers ? -1 : STDIN_FILENO;
}

std::string InputSource::read_kept(const File& file) {
  std::string bytes(std::min<std::uint64_t>(file.size() - offset_, 65536), '\0');
  file.read_at(offset_, std::as_writable_bytes(std::span(bytes)));
  offset_ += bytes.size();
  return bytes;
}

std::optional<std::string> InputSource::next() {
  if (folder_) {
    const bool is_whole = exists(folder_->input_end());
    std::string bytes = exists(folder_->input()) ? read_kept(File::open(folder_->input())) : "";
    return bytes.empty() && is_whole ? std::nullopt : std::optional(std::move(bytes));
  }
  if (kept_ && offset_ < kept_.size()) return read_kept(kept_);
  if (has_ended_) return std::nullopt;
  pollfd ready{descriptor(), POLLIN};
  if (poll(&ready, 1, 0) <= 0) return std::string();
  auto bytes = read_some(STDIN_FILENO);
  has_ended_ = !bytes;
  if (bytes && kept_) {
    kept_.write_at(offset_, bytes_of(*bytes));
    offset_ += bytes->size();
  }
  return bytes;
}

}  // namespace oarlock::launch
