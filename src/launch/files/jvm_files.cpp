// Files through Hadoop's FileSystem API. FileService.java answers these requests.
#include "launch/files/files.hpp"

namespace oarlock::launch {
namespace {

/// Stands for a folder's length.
constexpr const char* folder_mark = "folder";

class JvmFiles final : public Files {
 public:
  explicit JvmFiles(std::function<Message(const Message&)> call) : call_(std::move(call)) {}

  std::vector<InputPiece> list(const std::string& location) override {
    const Message answer = call_({"list", location});
    std::vector<InputPiece> pieces;
    for (std::size_t at = 0; at < answer.size(); at += 5) {
      const bool is_folder = answer.at(at + 2) == folder_mark;
      pieces.push_back({.source = answer[at],
                        .name = answer[at + 1],
                        .bytes = is_folder ? 0 : std::stoull(answer[at + 2]),
                        .is_folder = is_folder,
                        .mode = static_cast<unsigned>(std::stoul(answer.at(at + 3))),
                        .modified_nanoseconds = std::stoll(answer.at(at + 4)) * 1'000'000});
    }
    return pieces;
  }

  bool exists(const std::string& location) override {
    return call_({"exists", location}).at(0) == "true";
  }

  std::string read(const std::string& file, std::uint64_t offset, std::size_t bytes) override {
    return call_({"read", file, std::to_string(offset), std::to_string(bytes)}).at(0);
  }

  void fetch(const std::vector<InputPiece>& pieces, const std::filesystem::path& folder) override {
    transfer("fetch", pieces, folder);
  }

  void store(const std::vector<InputPiece>& pieces, const std::string& folder) override {
    transfer("store", pieces, folder);
  }

  void check_creatable(const std::string& location) override { call_({"probe", location}); }
  void create_folder(const std::string& location) override { call_({"folder", location}); }
  void create_private_folder(const std::string& location) override {
    call_({"private-folder", location});
  }
  void create_file(const std::string& location, std::string_view text) override {
    call_({"touch", location, std::string(text)});
  }
  void take_over_access(const std::string& location, const std::string& replaced) override {
    call_({"take-over-access", location, replaced});
  }
  void rename(const std::string& from, const std::string& to) override {
    call_({"rename", from, to});
  }
  void join(const std::vector<std::string>& files) override {
    Message request{"join"};
    request.insert(request.end(), files.begin(), files.end());
    call_(request);
  }
  void remove(const std::string& location) override { call_({"remove", location}); }

 private:
  void transfer(const char* kind, const std::vector<InputPiece>& pieces,
                const std::string& folder) {
    Message request{kind};
    append_transfers(request, pieces, folder);
    call_(request);
  }

  std::function<Message(const Message&)> call_;
};

}  // namespace

void append_transfers(Message& request, const std::vector<InputPiece>& pieces,
                      const std::string& folder) {
  for (const InputPiece& piece : pieces) {
    request.insert(
        request.end(),
        {piece.source, piece.name.empty() ? folder : folder + "/" + piece.name,
         std::to_string(piece.offset), piece.is_folder ? folder_mark : std::to_string(piece.bytes),
         std::to_string(piece.target_offset), std::to_string(piece.mode)});
  }
}

std::unique_ptr<Files> open_jvm_files(std::function<Message(const Message&)> call) {
  return std::make_unique<JvmFiles>(std::move(call));
}

}  // namespace oarlock::launch
