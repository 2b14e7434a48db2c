// A job in YARN's cluster mode. The client uploads all that is local to a folder on the cluster's
// file system, where FolderMirror.java keeps the record and the log for any later client to find.
#include "base/json_fields.hpp"
#include "base/units.hpp"
#include "launch/backends/file_server.hpp"
#include "launch/backends/remote.hpp"
#include "launch/backends/spark.hpp"
#include "launch/files/inputs.hpp"
#include "launch/files/outputs.hpp"
#include "launch/program/bundle.hpp"
#include "machine/fields.hpp"

namespace oarlock::launch {
namespace {

namespace fs = std::filesystem;

class ClusterJob final : public Remote {
 public:
  ClusterJob(JobFolder folder, EventLoop& loop, const machine::System& system,
             const std::vector<std::string>& spark_options)
      : folder_(std::move(folder)),
        system_(system),
        submission_(folder_.read_submission().value_or(Submission())),
        server_(loop, system, File::open(folder_.scheduler_log(), O_RDWR | O_CREAT | O_APPEND),
                spark_options),
        storage_([] {}, [this](const Message& request) { return server_.call(request); }, false) {}

  void submit(Job job) {
    check_destination(job, storage_);
    plan_inputs(job, storage_);
    const std::string remote = server_.call({"private-folder", job.id}).at(0);
    submission_.remote_folder = remote;
    server_.call({"guard", remote});
    submission_.spark_options = job.resources.scheduler_options;
    move_to_cluster(job);
    replace_text(folder_.job_file(), pack(job));
    upload(folder_.job_file(), "driver/job.json");
    remove_tree(folder_.job_file());
    upload(folder_.path() / "record.json", "driver/record.json");

    const Finished submitted = run_briefly(spark_submit_command(job, system_, {remote}));
    File::open(folder_.scheduler_log(), O_WRONLY | O_APPEND).write(bytes_of(submitted.output));
    if (submitted.status != 0) {
      throw_error("{}", with_remedy("spark-submit failed" + gist_of(submitted.output)));
    }
    submission_.scheduler_id = server_.call({"find-application", job.id}).at(0);
    folder_.write_submission(submission_);
    server_.call({"unguard", remote});
  }

  std::string refresh() override {
    if (since_refresh_ && since_refresh_->seconds() < 0.5) return reason_;
    since_refresh_.emplace();
    // In this order, since each is written after the next: nothing is missed of a job that has
    // ended.
    const Message application = server_.call({"application", submission_.scheduler_id});
    const std::optional<Record> record = read_record();
    pull_log();
    push_input();
    if (record && record->has_ended()) return finish(*record), "";
    if (record) folder_.write_record(*record);

    const std::string& state = application.at(0);
    if (state == "FINISHED" || state == "FAILED" || state == "KILLED") {
      record_loss(folder_, fmt::format("YARN reports {} as {}{}", submission_.scheduler_id, state,
                                       gist_of(application.at(1))));
      if (const auto output = folder_.read_record().output; output && is_uri(*output)) {
        files().remove(stage_of({.staging = {.output = output}, .id = folder_.id()}));
      }
      files().remove(*submission_.remote_folder);
    }
    return reason_ = state == "ACCEPTED" ? submission_.scheduler_id + " is waiting for YARN" : "";
  }

  void cancel(bool by_force) override {
    files().create_empty_file(remote("cancel"));
    if (by_force || !read_record()) server_.call({"kill-application", submission_.scheduler_id});
  }

 private:
  Files& files() const { return storage_.at(*submission_.remote_folder); }
  std::string remote(const std::string& name) const {
    return *submission_.remote_folder + "/" + name;
  }

  void upload(std::vector<Piece>& pieces, const std::string& name) {
    files().store(pieces, remote(name));
    for (Piece& piece : pieces) {
      piece.source = remote(name + "/" + piece.name);
    }
  }

  std::string upload(const std::string& path, const std::string& name) {
    files().store(named_below(name, storage_.local().list(path)), *submission_.remote_folder);
    return remote(name);
  }

  void move_to_cluster(Job& job) {
    if (job.mpi) job.mpi_pieces = bundle_mpi(*job.mpi, system_);
    upload(job.runtime, "driver/runtime");
    upload(job.program.pieces, "program");
    upload(job.mpi_pieces, "mpi");
    unsigned uploads = 0;
    for (auto* locations : {&job.staging.inputs, &job.staging.files}) {
      for (std::string& location : *locations) {
        if (is_uri(location)) continue;
        const std::string name = fmt::format("uploads/{}/{}", ++uploads, base_name(location));
        location = upload(location, name);
      }
    }
    if (job.staging.output && !is_uri(*job.staging.output)) {
      submission_.local_output = job.staging;
      job.staging.output = remote("result/" + base_name(*job.staging.output));
    }
  }

  /// Nothing before the driver runs, or while it is replacing the file.
  std::optional<Record> read_record() {
    try {
      return Record::from_text(files().read(remote("record.json"), 0, 64 * mebibyte));
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void pull_log() {
    const File log = File::open(folder_.log(), O_WRONLY | O_CREAT | O_APPEND);
    if (log.size() == 0 && !files().exists(remote("log"))) return;
    for (std::string bytes;
         !(bytes = files().read(remote("log"), log.size(), 4 * mebibyte)).empty();) {
      log.write(bytes_of(bytes));
    }
  }

  /// As files named by their offset, since few file systems can append. An empty one is the end.
  void push_input() {
    const fs::path mark = folder_.path() / "input.sent";
    std::string sent = system_.read(mark);
    if (sent == "all") return;
    const bool is_whole = exists(folder_.input_end());
    const std::uint64_t offset = sent.empty() ? 0 : std::stoull(sent);
    const std::uint64_t bytes = File::open(folder_.input(), O_RDONLY | O_CREAT).size() - offset;
    if (bytes == 0 && !is_whole) return;
    files().store({{folder_.input(), "input.draft", offset, bytes}}, *submission_.remote_folder);
    files().rename(remote("input.draft"), remote(fmt::format("input.{}", offset)));
    replace_text(mark, bytes == 0 ? "all" : std::to_string(offset + bytes));
    if (bytes > 0 && is_whole) push_input();
  }

  void finish(Record record) {
    if (submission_.local_output) bring_output_back(record);
    files().remove(*submission_.remote_folder);
    folder_.write_record(record);
  }

  /// If this throws, the job's folder on the cluster stays, and the next client tries again.
  void bring_output_back(Record& record) {
    const Job job{.staging = *submission_.local_output, .id = record.id};
    const std::string& output = *job.staging.output;
    const bool succeeded = record.state == "succeeded";
    const std::string made =
        remote("result/" + base_name(output)) + (succeeded ? "" : ".failed-" + job.id);
    std::vector<Piece> pieces = files().list(made);
    record.output = output;
    if (pieces.empty()) return;
    if (job.staging.output_is_file && succeeded) pieces = named_below(base_name(output), pieces);
    try {
      storage_.fetch(pieces, stage_of(job));
    } catch (...) {
      remove_tree(stage_of(job));
      throw;
    }
    if (succeeded) return commit_output(job, storage_);
    record.output = keep_failed_output(job, storage_);
    record.error = machine::replace_all(record.error.value_or(""), made, *record.output);
  }

  JobFolder folder_;
  const machine::System& system_;
  Submission submission_;
  FileServer server_;
  Storage storage_;
  std::optional<Stopwatch> since_refresh_;
  std::string reason_;
};

}  // namespace

std::unique_ptr<Remote> submit_to_yarn(Job job, const JobFolder& folder, EventLoop& loop,
                                       const machine::System& system) {
  auto remote = std::make_unique<ClusterJob>(folder, loop, system, job.resources.scheduler_options);
  remote->submit(std::move(job));
  return remote;
}

std::unique_ptr<Remote> find_on_yarn(const JobFolder& folder, EventLoop& loop,
                                     const machine::System& system) {
  return std::make_unique<ClusterJob>(folder, loop, system,
                                      folder.read_submission()->spark_options);
}

}  // namespace oarlock::launch
