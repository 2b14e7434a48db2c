package org.oarlock.spark;

import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;

/** Runs an Oarlock job in a Spark application that is already running. */
public final class Oarlock {
  private Oarlock() {}

  /**
   * Runs a command line such as {@code oarlock run -n 8 -- ./solver} on the driver's host, with its
   * ranks in this application's executors. It prints on this process's standard output and error.
   * Several threads may call it at once. This jar must be among the application's.
   *
   * @param spark the application, which must not use dynamic allocation
   * @param command the program {@code oarlock} and its arguments, without {@code --on}
   * @return the command's exit code
   * @throws IOException if the command cannot be started
   * @throws InterruptedException if this thread is interrupted, which cancels the job
   */
  public static int run(JavaSparkContext spark, List<String> command)
      throws IOException, InterruptedException {
    Path folder = LocalPaths.createPrivateFolder(System.getProperty("java.io.tmpdir"));
    Process process = null;
    try {
      process = start(spark.sc(), command, folder);
      // The shell opens both pipes in this order, whatever becomes of the command.
      try (OutputStream to = new FileOutputStream(folder.resolve("down").toFile());
           InputStream from = new FileInputStream(folder.resolve("up").toFile())) {
        LocalPaths.remove(folder);
        FileService files = new FileService(spark::hadoopConfiguration, null);
        Session session = new Session(new Channel(from, to), spark::sc, files);
        Thread serving = Calls.inBackground(() -> {
          session.serve();
          return null;
        });
        try {
          return process.waitFor();
        } finally {
          process.destroy();
          serving.join();
        }
      }
    } finally {
      LocalPaths.remove(folder);
    }
  }

  /** Java can give a child only three descriptors, so a shell connects two more. */
  private static Process start(SparkContext spark, List<String> command, Path folder)
      throws IOException, InterruptedException {
    Process making = new ProcessBuilder("mkfifo", "down", "up").directory(folder.toFile()).start();
    FileService.require(making.waitFor() == 0, "cannot make a pipe in " + folder);
    List<String> words = new ArrayList<>(Arrays.asList(
        "/bin/sh", "-c", "exec \"$@\" 3<\"$0/down\" 4>\"$0/up\" </dev/null", folder.toString()));
    words.addAll(command);
    ProcessBuilder builder = new ProcessBuilder(words).inheritIO();
    builder.environment().put(
        "OARLOCK_TASK_DRIVER", spark.master().equals("local") ? "local[1]" : spark.master());
    return builder.start();
  }
}
