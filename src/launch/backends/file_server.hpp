// A JVM for Hadoop's file systems, for a process that is not the child of one already.
#pragma once

#include "launch/channel/relay.hpp"

namespace oarlock::launch {

/// It starts through the site's spark-submit, and so has the site's configuration and credentials.
class FileServer {
 public:
  FileServer(EventLoop& loop, const machine::System& system, File log,
             const std::vector<std::string>& spark_options = {});

  Message call(const Message& request);

 private:
  File log_;
  Relay relay_;
};

}  // namespace oarlock::launch
