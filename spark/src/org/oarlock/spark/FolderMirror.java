package org.oarlock.spark;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.Arrays;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * In cluster mode, joins the coordinator's job folder to the one on the cluster's file system that
 * clients use: the log and the record go there, and input and the cancel mark come from there.
 */
final class FolderMirror {
  private final FileService files;
  private final java.nio.file.Path local;
  private final Path remote;
  private final FileSystem system;
  private final FSDataOutputStream log;
  private long logBytes;
  private byte[] record = new byte[0];
  private long inputBytes;
  private boolean ended;

  FolderMirror(FileService files, java.nio.file.Path local, Path remote) throws Exception {
    this.files = files;
    this.local = local;
    this.remote = remote;
    system = files.systemOf(remote);
    log = create("log");
  }

  /** Without its parents, so that a folder that a client has removed does not come back. */
  private FSDataOutputStream create(String name) throws IOException {
    Path path = new Path(remote, name);
    return system.createNonRecursive(
        path, true, 1 << 16, system.getDefaultReplication(path), system.getDefaultBlockSize(path),
        null);
  }

  /** Returns false once {@link #end} has been called. */
  synchronized boolean update() throws Exception {
    if (ended) {
      return false;
    }
    if (!Files.exists(local.resolve("cancel")) && system.exists(new Path(remote, "cancel"))) {
      Files.createFile(local.resolve("cancel"));
    }
    try {
      pullInput();
    } finally {
      push(false);
    }
    return true;
  }

  /** A client that sees the last record removes the folder, so nothing may follow it. */
  synchronized void end() throws Exception {
    ended = true;
    push(true);
  }

  private void push(boolean isLast) throws Exception {
    byte[] latest = Files.readAllBytes(local.resolve("record.json"));
    try {
      pushLog(isLast);
    } finally {
      if (!Arrays.equals(latest, record)) {
        try (OutputStream output = create("record.json")) {
          output.write(latest);
        }
        record = latest;
      }
    }
  }

  private void pushLog(boolean isLast) throws IOException {
    java.nio.file.Path file = local.resolve("log");
    while (Files.exists(file) && Files.size(file) > logBytes) {
      byte[] bytes = LocalPaths.read(file, logBytes, 1 << 22);
      log.write(bytes);
      log.hflush();
      logBytes += bytes.length;
    }
    if (isLast) {
      log.close();
    }
  }

  private void pullInput() throws Exception {
    java.nio.file.Path end = local.resolve("input.end");
    for (Path part;
         !Files.exists(end) && system.exists(part = new Path(remote, "input." + inputBytes));) {
      long start = inputBytes;
      for (byte[] bytes; (bytes = files.read(part, inputBytes - start, 1 << 22)).length > 0;) {
        LocalPaths.write(local.resolve("input"), inputBytes, bytes);
        inputBytes += bytes.length;
      }
      if (inputBytes == start) {
        Files.createFile(end);
      }
    }
  }
}
