// What `oarlock scale` has measured, as its record keeps it (docs/formats.md).
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace oarlock::profile {

/// One way to run the program, and the times that it took.
struct Point {
  unsigned workers = 1;
  unsigned ranks = 1;
  /// For each rank.
  unsigned threads = 1;
  /// What {n} stands for.
  unsigned count = 1;
  /// One for each round.
  std::vector<double> seconds;
  /// How many CPUs its last run kept busy on average, and that run's first finding.
  double busy_cpus = 0;
  std::optional<std::string> cause;

  void fields(auto& field) {
    field("workers", workers);
    field("ranks", ranks);
    field("threads", threads);
    field("count", count);
    field("seconds", seconds);
    field("busy_cpus", busy_cpus);
    field("cause", cause);
  }
};

/// A change to the job as it was given.
struct Change {
  /// For {n}.
  std::optional<unsigned> count;
  std::optional<unsigned> ranks;
  std::optional<unsigned> threads;
  bool unbinds = false;
  std::map<std::string, std::string> variables;
  /// Words that come before the program.
  std::vector<std::string> prefix;

  bool operator==(const Change&) const = default;

  void fields(auto& field) {
    field("count", count);
    field("ranks", ranks);
    field("threads", threads);
    field("unbinds", unbinds);
    field("variables", variables);
    field("prefix", prefix);
  }
};

struct Trial {
  Change change;
  std::vector<double> seconds;

  void fields(auto& field) {
    field("change", change);
    field("seconds", seconds);
  }
};

struct Sweep {
  /// The serial baseline is the first, and none has fewer workers than the one before.
  std::vector<Point> points;
  /// The timed runs that were last asked for.
  unsigned repeats = 3;
  /// Whether libraries keep one thread, since workers times threads were too many.
  bool has_serial_libraries = false;
  /// The job as it was given is the first. Empty without --tune.
  std::vector<Trial> trials;
  /// Tells whether a later command is of the same job.
  std::string digest;

  void fields(auto& field) {
    field("points", points);
    field("repeats", repeats);
    field("has_serial_libraries", has_serial_libraries);
    field("trials", trials);
    field("digest", digest);
  }
};

}  // namespace oarlock::profile
