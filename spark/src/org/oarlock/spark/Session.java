package org.oarlock.spark;

import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.spark.SparkContext;

/** The driver's side of one coordinator: its attempts, its tasks' lines, and its file calls. */
final class Session implements Channel.Listener {
  private final Channel coordinator;
  private final Callable<SparkContext> context;
  private final FileService files;
  private final Calls calls;
  private Stage stage;

  /** {@code context} is called when tasks are first wanted. */
  Session(Channel coordinator, Callable<SparkContext> context, FileService files) {
    this.coordinator = coordinator;
    this.context = context;
    this.files = files;
    this.calls = new Calls(coordinator, this::answer);
  }

  /** Returns once the coordinator has gone, and its tasks and unfinished outputs with it. */
  void serve() throws Exception {
    try {
      coordinator.listen(this);
    } finally {
      calls.stop();
      if (stage != null) {
        stage.dismiss();
        stage.await();
      }
      files.removeGuarded();
    }
  }

  /** Null unless it has asked for tasks. */
  String jobName() {
    return stage == null ? null : stage.name();
  }

  @Override
  public void onMessage(List<String> message) {
    if (message.get(0).equals("call")) {
      calls.take(message);
    } else if (message.get(0).equals("start")) {
      stage = new Stage(message, context, coordinator, files);
    } else if (stage != null) {
      stage.dismiss();
    }
  }

  @Override
  public void onLines(String peer, String lines) {
    stage.post(peer, lines);
  }

  private List<String> answer(List<String> request) throws Exception {
    switch (request.get(0)) {
      case "find-application":
        return Collections.singletonList(yarn().find(request.get(1)));
      case "application":
        return yarn().report(request.get(1));
      case "kill-application":
        yarn().kill(request.get(1));
        return Collections.emptyList();
      default:
        return files.answer(request);
    }
  }

  private YarnApplications yarn() throws Exception {
    return new YarnApplications(files.configuration());
  }
}
