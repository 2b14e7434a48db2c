// A job in YARN's cluster mode. The client uploads all that is local to a folder on the cluster's
// file system, where FolderMirror.java keeps the record and the log for any later client to find.
#include <algorithm>
#include <ctime>

#include "base/json/json_fields.hpp"
#include "base/text/text.hpp"
#include "base/text/units.hpp"
#include "launch/backends/file_server.hpp"
#include "launch/backends/remote.hpp"
#include "launch/backends/spark.hpp"
#include "launch/files/inputs/inputs.hpp"
#include "launch/files/outputs/outputs.hpp"
#include "launch/program/bundle.hpp"

namespace oarlock::launch {
namespace {

namespace fs = std::filesystem;

class ClusterJob final : public Remote {
 public:
  ClusterJob(JobFolder folder, EventLoop& loop, const machine::System& system)
      : folder_(std::move(folder)),
        loop_(loop),
        system_(system),
        submission_(folder_.read_submission().value_or(Submission())),
        storage_([] {}, [this](const Message& request) { return call(request); }, false) {}

  void submit(Job job) {
    submission_.spark_options = job.resources.scheduler_options;
    check_destination(job, storage_);
    plan_inputs(job, storage_);
    const std::string remote = call({"job-folder", job.id}).at(0);
    submission_.remote_folder = remote;
    call({"guard", remote});
    upload_unless_cancelled(job);

    const Finished submitted = run_briefly(spark_submit_command(job, system_, {remote}));
    File::open(folder_.scheduler_log(), O_WRONLY | O_APPEND).write(bytes_of(submitted.output));
    if (submitted.status != 0) {
      throw_error("{}", with_remedy("spark-submit failed" + gist_of(submitted.output)));
    }
    submission_.scheduler_id = call({"find-application", job.id}).at(0);
    submission_.wait_deadline = seconds_since_1970() + job.wait_seconds;
    folder_.write_submission(submission_);
    call({"unguard", remote});
  }

  std::string refresh() override {
    if (since_refresh_ && since_refresh_->seconds() < 0.5) return reason_;
    try {
      reason_ = update();
    } catch (const Error&) {
      // The JVM may have died, or hold a ticket that the user has since renewed.
      server_.reset();
      throw;
    }
    since_refresh_.emplace();
    return reason_;
  }

  /// As files named by their offset, since few file systems can append. An empty one is the end.
  void send_input() override {
    const fs::path mark = folder_.path() / "input.sent";
    for (std::string sent = system_.read(mark); sent != "all"; replace_text(mark, sent)) {
      const bool is_whole = exists(folder_.input_end());
      const std::uint64_t offset = sent.empty() ? 0 : std::stoull(sent);
      std::uint64_t bytes = File::open(folder_.input(), O_RDONLY | O_CREAT).size() - offset;
      if (bytes == 0 && !is_whole) return;
      const std::string part = remote(fmt::format("input.{}", offset));
      if (const auto earlier = files().list(part); !earlier.empty()) {
        // A client failed between sending it and noting that.
        bytes = earlier[0].bytes;
      } else {
        files().store({{folder_.input(), "input.draft", offset, bytes}},
                      *submission_.remote_folder);
        files().rename(remote("input.draft"), part);
      }
      sent = bytes == 0 ? "all" : std::to_string(offset + bytes);
      // Input that keeps coming must not hold up the log.
      if (!is_whole) return replace_text(mark, sent);
    }
  }

  void cancel(bool by_force) override {
    files().create_file(remote("cancel"), "");
    // The driver creates the log when it starts to look for that mark.
    if (by_force || !files().exists(remote("log")))
      call({"kill-application", submission_.scheduler_id});
  }

 private:
  static double seconds_since_1970() { return static_cast<double>(std::time(nullptr)); }

  Message call(const Message& request) {
    if (!server_) {
      server_.emplace(loop_, system_,
                      File::open(folder_.scheduler_log(), O_RDWR | O_CREAT | O_APPEND),
                      submission_.spark_options);
    }
    return server_->call(request);
  }

  /// Returns why the job waits, if it does.
  std::string update() {
    const std::string& id = submission_.scheduler_id;
    // In this order, since each is written after the next: nothing is missed of a job that has
    // ended.
    const Message application = call({"application", id});
    const std::string& state = application.at(0);
    const bool is_over = state == "FINISHED" || state == "FAILED" || state == "KILLED";
    const std::optional<Record> record = read_record(is_over);
    pull_log();
    if (record && record->has_ended()) return finish(*record), "";
    if (record) folder_.write_record(*record);
    if (is_over) {
      return abandon(fmt::format("YARN reports {} as {}{}", id, state, gist_of(application.at(1)))),
             "";
    }
    send_input();
    if (state == "RUNNING" || record) return "";
    if (!submission_.wait_deadline || seconds_since_1970() <= *submission_.wait_deadline) {
      return id + " is waiting for YARN";
    }
    call({"kill-application", id});
    abandon(
        fmt::format("too few slots: YARN has not started {} in time; choose another --queue, or "
                    "wait longer with --wait",
                    id));
    return "";
  }

  /// Ends the record of a job whose driver did not, and removes all but its finished results.
  void abandon(std::string cause) {
    const std::vector<InputPiece> results = files().list(remote("result"));
    // Only a user's own program has such a record of its places, and files worth having in part.
    const bool is_workload = !has_destination(folder_.read_places());
    const bool has_results = std::ranges::any_of(results, [&](const InputPiece& piece) {
      return !piece.is_folder && !(is_workload && piece.name.starts_with(".oarlock-"));
    });
    if (has_results) cause += "\nThe job's files are in " + printable(remote("result"));
    if (const auto output = folder_.read_record().output;
        is_workload && output && is_uri(*output)) {
      const std::string stage = stage_of({.staging = {.output = output}, .id = folder_.id()});
      if (!files().exists(stage + "/" + kept_mark)) files().remove(stage);
    }
    if (!has_results) files().remove(*submission_.remote_folder);
    record_loss(folder_, cause);
  }

  Files& files() const { return storage_.at(*submission_.remote_folder); }
  std::string remote(const std::string& name) const {
    return *submission_.remote_folder + "/" + name;
  }

  void upload(std::vector<InputPiece>& pieces, const std::string& name) {
    files().store(pieces, remote(name));
    for (InputPiece& piece : pieces) {
      piece.source = remote(name + "/" + piece.name);
    }
  }

  std::string upload(const std::string& path, const std::string& name) {
    files().store(named_below(name, storage_.local().list(path)), *submission_.remote_folder);
    return remote(name);
  }

  void upload_unless_cancelled(Job& job) {
    const auto check = [this] {
      if (exists(folder_.cancel_mark())) throw Error("the job was cancelled");
    };
    check();
    const auto checking = loop_.every(0.1, check);
    move_to_cluster(job);
    folder_.write_job(job);
    upload(folder_.job_file(), "driver/job.json");
    remove_tree(folder_.job_file());
    upload(folder_.path() / "record.json", "driver/record.json");
    check();
  }

  void move_to_cluster(Job& job) {
    if (job.mpi) job.mpi_pieces = bundle_mpi(*job.mpi, system_);
    upload(job.runtime, "driver/runtime");
    upload(job.program.pieces, "program");
    upload(job.mpi_pieces, "mpi");
    unsigned uploads = 0;
    const auto move = [&](std::string& location) {
      if (is_uri(location)) return;
      location = upload(location, fmt::format("uploads/{}/{}", ++uploads, base_name(location)));
    };
    Staging& staging = job.staging;
    const Staging local = staging;
    std::ranges::for_each(staging.inputs, move);
    std::ranges::for_each(staging.files, move);
    if (staging.resume) move(*staging.resume);
    if (!has_destination(job) || is_uri(destination_of(job))) return;
    submission_.local_output = local;
    staging.final_folder = parent_of(destination_of(job));
    for (std::size_t index = 0; index < staging.more_outputs.size(); ++index) {
      staging.more_outputs[index] = remote("result/" + staged_name(staging, index));
    }
    if (staging.output) staging.output = remote("result/" + base_name(*staging.output));
    if (staging.spare_folder) staging.spare_folder = remote("result");
  }

  /// Nothing before the driver runs, while it is replacing the file, or if it died doing so.
  std::optional<Record> read_record(bool driver_has_ended) {
    std::optional<std::string> text;
    try {
      text = files().read(remote("record.json"), 0, 64 * mebibyte);
      return Record::from_text(*text);
    } catch (const Error&) {
      if (driver_has_ended && !text && files().exists(remote("record.json"))) throw;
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

  void finish(Record record) {
    if (submission_.local_output) bring_output_back(record);
    // First, so that no failure below has the output fetched twice.
    folder_.write_record(record);
    files().remove(*submission_.remote_folder);
  }

  /// If this throws, the job's folder on the cluster stays, and the next client tries again.
  void bring_output_back(Record& record) {
    const Job job{.staging = *submission_.local_output, .id = record.id};
    const std::string destination = destination_of(job);
    if (record.output && record.output->starts_with(remote("result/")))
      record.output = parent_of(destination) + record.output->substr(remote("result").size());
    std::vector<InputPiece> pieces = files().list(remote("result"));
    std::erase_if(pieces, [](const InputPiece& piece) { return piece.name.empty(); });
    if (pieces.empty()) return;
    // All that the job has left arrives in one stage: its output, and the folders of its failures.
    const fs::path arrived = stage_of(job) + "/arrived";
    try {
      create_stage(job, storage_);
      storage_.fetch(pieces, arrived);
    } catch (...) {
      remove_tree(stage_of(job));
      throw;
    }
    const bool commits = record.state == "succeeded" && job.staging.output;
    for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(arrived), {})) {
      const std::string name = entry.filename();
      if (commits && job.staging.output_is_file) {
        fs::rename(entry, result_of(job) + "/" + name);
      } else if (commits && name == base_name(destination)) {
        fs::rename(entry, result_of(job));
      } else if (const std::string kept = parent_of(destination) + "/" + name;
                 name.starts_with(".oarlock-")) {
        // Neither could the driver rename it, and this stage has that name.
        storage_.local().rename(
            entry, record.output.emplace(fmt::format("{}.unfinished{}", destination, name)));
        record.error = record.error.value_or("") + "\nThat is now " + printable(*record.output);
      } else if (!storage_.local().exists(kept)) {
        storage_.local().rename(entry, kept);
      }
    }
    if (!commits) return remove_tree(stage_of(job));
    try {
      commit_output(job, storage_);
    } catch (const Error& error) {
      record.output = set_output_aside(job, storage_);
      record.end(
          "failed", own_failure_code,
          fmt::format("{}\nThe job's files are in {}", error.what(), printable(*record.output)));
    }
  }

  JobFolder folder_;
  EventLoop& loop_;
  const machine::System& system_;
  Submission submission_;
  std::optional<FileServer> server_;
  Storage storage_;
  std::optional<Stopwatch> since_refresh_;
  std::string reason_;
};

}  // namespace

std::unique_ptr<Remote> submit_to_yarn(Job job, const JobFolder& folder, EventLoop& loop,
                                       const machine::System& system) {
  auto remote = std::make_unique<ClusterJob>(folder, loop, system);
  remote->submit(std::move(job));
  return remote;
}

std::unique_ptr<Remote> find_on_yarn(const JobFolder& folder, EventLoop& loop,
                                     const machine::System& system) {
  return std::make_unique<ClusterJob>(folder, loop, system);
}

}  // namespace oarlock::launch
