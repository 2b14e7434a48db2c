// Fetches those parts of a host's inputs that its ranks ask for.
#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <vector>

#include "base/files/file.hpp"
#include "base/files/lazy_file.hpp"
#include "launch/files/files.hpp"
#include "launch/process/event_loop.hpp"

namespace oarlock::launch {

/// The other end of base/files/lazy_file.hpp. Its socket lies in a folder that only the job's user
/// can enter, and no data passes through it.
class LazyInputs {
 public:
  /// Makes a sparse file in `folder` for each of `pieces`, which are whole files and their folders.
  LazyInputs(EventLoop& loop, const std::filesystem::path& socket,
             const std::vector<InputPiece>& pieces, std::filesystem::path folder);

  bool has_requests() const { return !requests_.empty() && in_service_.empty(); }

  /// Answers all that have come. It runs the loop, so no handler may call it.
  void serve(const Storage& storage);

 private:
  struct Input {
    InputPiece whole;
    std::vector<bool> has_chunk;
  };

  struct Client {
    File socket;
    EventLoop::Watch reading;
    LazyFile::Request request{};
  };

  void accept_client();
  /// Adds what is missing to `pieces`, and widens the request by what is fetched ahead.
  void plan(LazyFile::Request& request, std::vector<InputPiece>& pieces);

  EventLoop& loop_;
  std::filesystem::path folder_;
  /// By inode.
  std::map<std::uint64_t, Input> inputs_;
  File listener_;
  EventLoop::Watch listening_;
  std::list<Client> silent_;
  std::list<Client> requests_;
  /// After a failure they stay here, unanswered, since chunks are marked that never came.
  std::list<Client> in_service_;
};

}  // namespace oarlock::launch
