package org.oarlock.spark;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Answers a native process's calls in order, on a thread that does not hold up its other lines. */
final class Calls {
  interface Service {
    List<String> answer(List<String> request) throws Exception;
  }

  private final ExecutorService thread = Executors.newSingleThreadExecutor(Calls::daemon);
  private final Channel channel;
  private final Service service;

  Calls(Channel channel, Service service) {
    this.channel = channel;
    this.service = service;
  }

  /** Takes the message "call", its number, and the request. */
  void take(List<String> call) {
    thread.execute(() -> {
      List<String> answer = new ArrayList<>(Arrays.asList("answer", call.get(1), "ok"));
      try {
        answer.addAll(service.answer(call.subList(2, call.size())));
      } catch (Exception | LinkageError failure) {
        answer.set(2, "error");
        answer.add(describe(failure));
      }
      channel.send(answer);
    });
  }

  /** Interrupts the call in progress, and waits a little for it. */
  void stop() throws InterruptedException {
    thread.shutdownNow();
    thread.awaitTermination(3, TimeUnit.SECONDS);
  }

  /** The first lines of a failure and of its root cause, as bytes. */
  static String describe(Throwable failure) {
    Throwable outer = failure instanceof ExecutionException ? failure.getCause() : failure;
    Throwable root = outer;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    String text = firstLines(outer);
    return Channel.bytes(text.contains(firstLines(root)) ? text : text + ": " + firstLines(root));
  }

  private static String firstLines(Throwable failure) {
    boolean explainsItself = failure.getMessage() != null && !(failure instanceof LinkageError)
        && !failure.getClass().getName().startsWith("java.nio.file");
    return (explainsItself ? failure.getMessage() : failure.toString()).split("\n\t", 2)[0].trim();
  }

  static Thread daemon(Runnable work) {
    Thread thread = new Thread(work, "oarlock");
    thread.setDaemon(true);
    return thread;
  }

  /** Starts work whose failure another thread will notice in its own way. */
  static Thread inBackground(Callable<?> work) {
    Thread thread = daemon(() -> {
      try {
        work.call();
      } catch (Exception failure) {
        System.err.println("oarlock: " + failure);
      }
    });
    thread.start();
    return thread;
  }
}
