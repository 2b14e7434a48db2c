// A chunk is fetched once for all of a host's ranks, and requests that come together share a call.
#include "launch/task/lazy_inputs.hpp"

#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/process/unix_socket.hpp"
#include "base/text/units.hpp"

namespace oarlock::launch {
namespace {

constexpr std::uint64_t chunk_bytes = LazyFile::chunk_bytes;

/// A reader that has come a long way will go on. A sixteenth of that way bounds both the calls and
/// what is fetched in vain beyond its end.
std::uint64_t chunks_ahead(const std::vector<bool>& has_chunk, std::uint64_t first) {
  constexpr std::uint64_t usual = 512 * kibibyte / chunk_bytes;
  constexpr std::uint64_t most = 64 * mebibyte / chunk_bytes;
  std::uint64_t behind = 0;
  while (behind < std::min(first, 16 * most) && has_chunk[first - behind - 1]) {
    ++behind;
  }
  return std::max(behind / 16, std::min(behind, usual));
}

}  // namespace

LazyInputs::LazyInputs(EventLoop& loop, const std::filesystem::path& socket,
                       const std::vector<InputPiece>& pieces, std::filesystem::path folder)
    : loop_(loop), folder_(std::move(folder)), listener_(listen_at(socket, SOCK_SEQPACKET)) {
  for (const InputPiece& piece : pieces) {
    const std::filesystem::path path = folder_ / piece.name;
    create_folders(piece.is_folder ? path : path.parent_path());
    if (piece.is_folder) continue;
    const File file = File::open(path, O_WRONLY | O_CREAT);
    file.resize(piece.bytes);
    struct stat status{};
    if (fstat(file.descriptor(), &status) != 0) throw_system_error("examine", path);
    inputs_[status.st_ino] = {piece, std::vector<bool>(divide_up(piece.bytes, chunk_bytes))};
  }
  listening_ = loop_.when_readable(listener_.descriptor(), [this] { accept_client(); });
}

void LazyInputs::accept_client() {
  File socket(accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC), "a rank's request");
  if (!socket) throw_system_error("accept at", listener_.name());
  const auto client = silent_.insert(silent_.end(), {std::move(socket)});
  client->reading = loop_.when_ready(
      [client] {
        return pollfd{client->request.inode == 0 ? client->socket.descriptor() : -1, POLLIN};
      },
      [this, client] {
        LazyFile::Request& request = client->request;
        if (recv(client->socket.descriptor(), &request, sizeof request, 0) != sizeof request ||
            !inputs_.contains(request.inode)) {
          request.inode = UINT64_MAX;
        }
        requests_.splice(requests_.end(), silent_, client);
      });
}

void LazyInputs::plan(LazyFile::Request& request, std::vector<InputPiece>& pieces) {
  auto& [whole, has_chunk] = inputs_.at(request.inode);
  std::uint64_t& end = request.end_chunk;
  end = std::min<std::uint64_t>(end, has_chunk.size());
  std::uint64_t chunk = request.first_chunk;
  while (chunk < end && has_chunk[chunk]) {
    ++chunk;
  }
  if (chunk >= end) return;
  end = std::min<std::uint64_t>(end + chunks_ahead(has_chunk, chunk), has_chunk.size());
  for (; chunk < end; ++chunk) {
    if (has_chunk[chunk]) continue;
    InputPiece& piece = pieces.emplace_back(whole);
    piece.offset = piece.target_offset = chunk * chunk_bytes;
    for (; chunk < end && !has_chunk[chunk]; ++chunk) {
      has_chunk[chunk] = true;
    }
    piece.bytes = std::min(chunk * chunk_bytes, whole.bytes) - piece.offset;
  }
}

void LazyInputs::serve(const Storage& storage) {
  in_service_.swap(requests_);
  in_service_.remove_if([](const Client& client) { return client.request.inode == UINT64_MAX; });
  std::vector<InputPiece> pieces;
  for (Client& client : in_service_) {
    plan(client.request, pieces);
  }
  if (!pieces.empty()) storage.fetch(pieces, folder_);
  // A rank that has gone needs no answer.
  for (const Client& client : in_service_) {
    send(client.socket.descriptor(), &client.request, sizeof client.request, MSG_NOSIGNAL);
  }
  in_service_.clear();
}

}  // namespace oarlock::launch
