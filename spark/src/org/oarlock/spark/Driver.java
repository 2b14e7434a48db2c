package org.oarlock.spark;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.deploy.SparkHadoopUtil;

/** What oarlock hands to spark-submit. It is not for users to start. */
public final class Driver {
  private final SparkConf settings = new SparkConf();
  private final FileService files =
      new FileService(() -> SparkHadoopUtil.get().newConfiguration(settings), null);
  private volatile SparkContext context;

  private Driver() {}

  /**
   * Serves the coordinator on the standard streams, or in cluster mode starts it.
   *
   * @param arguments in cluster mode, the job's folder on the cluster's file system
   * @throws Exception if the job fails in cluster mode, so that YARN shows it as failed
   */
  public static void main(String[] arguments) throws Exception {
    if (arguments.length > 0) {
      new Driver().runOnCluster(Channel.bytes(arguments[0]));
      return;
    }
    new Driver().serveClient();
    System.exit(0);
  }

  private synchronized SparkContext context() {
    if (context == null) {
      context = new SparkContext(settings);
    }
    return context;
  }

  private void serveClient() throws Exception {
    Channel coordinator = new Channel(System.in, new FileOutputStream(FileDescriptor.out));
    System.setOut(System.err);
    Session session = new Session(coordinator, this::context, files);
    session.serve();
    if (context != null) {
      context.stop();
    } else if (session.jobName() != null && settings.get("spark.master").equals("yarn")) {
      // It is still in the queue, where it would stay.
      YarnApplications yarn = new YarnApplications(files.configuration());
      yarn.kill(yarn.find(session.jobName()));
    }
  }

  private void runOnCluster(String remote) throws Exception {
    Path folder = LocalPaths.createPrivateFolder(System.getProperty("java.io.tmpdir"));
    fetch(remote + "/driver", folder);
    FolderMirror mirror = new FolderMirror(files, folder, FileService.pathOf(remote));
    Calls.inBackground(() -> keepUpdating(mirror));
    String program = folder.resolve("runtime/bin/oarlock-task").toString();
    int code;
    try {
      code = Oarlock.run(
          new JavaSparkContext(context()), Arrays.asList(program, "coordinate", folder.toString()));
    } finally {
      mirror.end();
    }
    context.stop();
    if (code != 0) {
      throw new IOException("the job ended with code " + code + "; see oarlock status");
    }
  }

  private static Void keepUpdating(FolderMirror mirror) throws InterruptedException {
    for (boolean goesOn = true; goesOn; Thread.sleep(500)) {
      try {
        goesOn = mirror.update();
      } catch (Exception passing) {
        System.err.println("oarlock: " + passing);
      }
    }
    return null;
  }

  private void fetch(String remote, Path folder) throws Exception {
    List<String> listing = files.answer(Arrays.asList("list", remote));
    List<String> transfers = new ArrayList<>();
    for (int at = 0; at < listing.size(); at += FileService.LISTED_FIELDS) {
      String target = Channel.bytes(folder.toString()) + "/" + listing.get(at + 1);
      transfers.addAll(Arrays.asList(listing.get(at), target, "0", listing.get(at + 2), "0", "0"));
    }
    new Transfers(files, null).fetch(transfers);
    for (int at = 1; at < transfers.size(); at += Transfers.FIELDS) {
      LocalPaths.makeExecutable(LocalPaths.of(transfers.get(at)));
    }
  }
}
