// The file operations that staging needs, on paths and on any URI that Hadoop knows.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "launch/channel/message.hpp"
#include "launch/files/piece.hpp"

namespace oarlock::launch {

bool is_uri(std::string_view location);

/// The last part of a location, and all before its slash.
std::string base_name(std::string_view location);
std::string parent_of(std::string_view location);

class Files {
 public:
  virtual ~Files() = default;

  /// Everything at and below `location`, folders before what they hold, following links. The first
  /// piece is the location itself, with an empty name. Empty if nothing is there.
  virtual std::vector<InputPiece> list(const std::string& location) = 0;
  virtual bool exists(const std::string& location) = 0;
  /// Fewer bytes only at the end of the file.
  virtual std::string read(const std::string& file, std::uint64_t offset, std::size_t bytes) = 0;

  /// Copies pieces into a folder of this host.
  virtual void fetch(const std::vector<InputPiece>& pieces,
                     const std::filesystem::path& folder) = 0;
  /// Copies whole pieces of this host into a folder. It stores all that it can before it throws.
  virtual void store(const std::vector<InputPiece>& pieces, const std::string& folder) = 0;

  /// Throws unless `location` and its missing parents could be created. It leaves nothing behind,
  /// even if this process is killed meanwhile.
  virtual void check_creatable(const std::string& location) = 0;
  /// With its parents.
  virtual void create_folder(const std::string& location) = 0;
  /// The same, but only its owner can enter the folder itself.
  virtual void create_private_folder(const std::string& location) = 0;
  /// Leaves a file that is already there.
  virtual void create_file(const std::string& location, std::string_view text) = 0;
  /// Gives `location` the access rights of `replaced`, whose place it is about to take.
  virtual void take_over_access(const std::string& location, const std::string& replaced) = 0;
  /// Throws if `to` exists.
  virtual void rename(const std::string& from, const std::string& to) = 0;
  /// Appends the other files to the first, and removes them. All are in one folder.
  virtual void join(const std::vector<std::string>& files) = 0;
  /// With all below it, if it exists.
  virtual void remove(const std::string& location) = 0;
};

/// `attend` is called every few megabytes of a copy.
std::unique_ptr<Files> open_local_files(std::function<void()> attend);

/// `call` reaches a JVM that runs our FileService.
std::unique_ptr<Files> open_jvm_files(std::function<Message(const Message&)> call);

/// Adds the fields by which the JVM copies pieces into `folder`.
void append_transfers(Message& request, const std::vector<InputPiece>& pieces,
                      const std::string& folder);

/// Chooses between the two.
class Storage {
 public:
  /// In a Spark task, paths are those of the submitting host, which only the JVM can reach.
  Storage(std::function<void()> attend, std::function<Message(const Message&)> call,
          bool paths_are_remote);

  Files& at(std::string_view location) const;
  Files& local() const { return *local_; }

  /// For pieces from anywhere. The copies get their modes and their times of change.
  void fetch(const std::vector<InputPiece>& pieces, const std::filesystem::path& folder) const;
  /// The same for pieces that have been fetched to the folder `first` already.
  void fetch_again(std::vector<InputPiece> pieces, const std::filesystem::path& first,
                   const std::filesystem::path& folder) const;

 private:
  std::unique_ptr<Files> local_;
  std::unique_ptr<Files> jvm_;
  bool paths_are_remote_;
};

/// The bits that this process's new files lack.
unsigned creation_mask();

void set_time_of_change(const std::filesystem::path& file, std::int64_t nanoseconds);

/// The pieces with `prefix` put before their names, as the folder that they are in.
std::vector<InputPiece> named_below(const std::string& prefix, std::vector<InputPiece> pieces);

}  // namespace oarlock::launch
