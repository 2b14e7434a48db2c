package org.oarlock.spark;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.StreamCapabilities;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * One batch of copies between this host and elsewhere, several at once. Each is given by four
 * fields: the source, the target, and the offset and length in the source.
 */
final class Transfers {
  private static final int THREADS = 4;
  private static final int BLOCK = 1 << 20;
  /** HDFS's usual block, so that one large file comes from several data nodes at once. */
  private static final long SPAN = 128L << 20;

  private final FileService files;
  private final HubClient driver;
  private final ExecutorService threads = Executors.newFixedThreadPool(THREADS, Calls::daemon);
  private final CompletionService<Void> results = new ExecutorCompletionService<>(threads);
  private int started;

  Transfers(FileService files, HubClient driver) {
    this.files = files;
    this.driver = driver;
  }

  private interface Step {
    void take(String source, String target, long offset, long length) throws Exception;
  }

  /** A folder's length is -1. */
  private void forEach(List<String> fields, Step step) throws Exception {
    try {
      for (int at = 0; at < fields.size(); at += 4) {
        String length = fields.get(at + 3);
        step.take(
            fields.get(at), fields.get(at + 1), Long.parseLong(fields.get(at + 2)),
            length.equals(FileService.FOLDER) ? -1 : Long.parseLong(length));
      }
      for (; started > 0; started--) {
        results.take().get();
      }
    } finally {
      threads.shutdownNow();
      // A copy that went on would bring back a folder that the caller removes next.
      threads.awaitTermination(2, TimeUnit.SECONDS);
    }
  }

  private void start(Callable<Void> copy) {
    results.submit(copy);
    started++;
  }

  void fetch(List<String> fields) throws Exception {
    forEach(fields, (source, target, offset, length) -> {
      java.nio.file.Path file = LocalPaths.of(target);
      Files.createDirectories(length < 0 ? file : file.getParent());
      for (long at = 0; at < length || (at == 0 && length == 0); at += SPAN) {
        long first = at;
        long end = Math.min(at + SPAN, length);
        start(() -> fetchSpan(source, offset, file, first, end));
      }
    });
  }

  private Void fetchSpan(String source, long offset, java.nio.file.Path file, long first, long end)
      throws Exception {
    Path path = source.startsWith("/") ? null : FileService.pathOf(source);
    try (FileChannel output = FileChannel.open(file, CREATE, WRITE);
         FSDataInputStream input = path == null ? null : files.systemOf(path).open(path)) {
      boolean fillsBuffers =
          input != null && input.hasCapability(StreamCapabilities.READBYTEBUFFER);
      ByteBuffer buffer = null;
      if (input != null) {
        int size = (int) Math.min(BLOCK, end - first);
        buffer = fillsBuffers ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size);
        input.seek(offset + first);
      }
      for (long at = first; at < end; at += buffer.limit()) {
        int wanted = (int) Math.min(BLOCK, end - at);
        if (input == null) {
          buffer = ByteBuffer.wrap((byte[]) driver.ask("read", source, offset + at, wanted));
        } else {
          fill(buffer, wanted, input, fillsBuffers);
        }
        FileService.require(
            buffer.hasRemaining(), Channel.text(source) + " shrank while it was read");
        LocalPaths.write(output, at, buffer);
      }
    }
    return null;
  }

  private static void fill(ByteBuffer buffer, int wanted, FSDataInputStream input, boolean directly)
      throws Exception {
    // Through Buffer, whose methods Java 8 has too.
    java.nio.Buffer bounds = buffer;
    bounds.clear().limit(wanted);
    if (directly) {
      while (buffer.hasRemaining() && input.read(buffer) > 0) {
        continue;
      }
      bounds.flip();
    } else {
      bounds.limit(Math.max(input.read(buffer.array(), 0, wanted), 0));
    }
  }

  /** Stores all that it can before it throws, and leaves no part of a file. */
  void store(List<String> fields) throws Exception {
    Queue<Exception> problems = new ConcurrentLinkedQueue<>();
    forEach(fields, (source, target, offset, length) -> start(() -> {
              try {
                store(source, target, offset, length);
              } catch (Exception problem) {
                problems.add(problem);
                discard(target);
              }
              return null;
            }));
    if (!problems.isEmpty()) {
      throw new IOException(String.format(
          "could not store %d of %d files: %s", problems.size(), fields.size() / 4,
          Channel.text(Calls.describe(problems.peek()))));
    }
  }

  private void discard(String target) {
    try {
      if (target.startsWith("/")) {
        driver.ask("remove", target);
      } else {
        files.systemOf(FileService.pathOf(target)).delete(FileService.pathOf(target), false);
      }
    } catch (Exception failure) {
      System.err.println("oarlock: cannot remove " + target + ": " + failure);
    }
  }

  private static void makeExecutable(FileSystem system, Path path) {
    try {
      FsPermission now = system.getFileStatus(path).getPermission();
      system.setPermission(
          path, new FsPermission(FsAction.ALL, now.getGroupAction(), now.getOtherAction()));
    } catch (IOException | UnsupportedOperationException failure) {
      System.err.println("oarlock: cannot make " + path + " executable: " + failure);
    }
  }

  private void store(String source, String target, long offset, long length) throws Exception {
    Path path = target.startsWith("/") ? null : FileService.pathOf(target);
    if (length < 0) {
      if (path == null) {
        driver.ask("folder", target);
      } else {
        FileService.require(files.systemOf(path).mkdirs(path), "cannot create " + path);
      }
      return;
    }
    java.nio.file.Path file = LocalPaths.of(source);
    try (OutputStream output = path == null ? null : files.systemOf(path).create(path, true)) {
      long at = 0;
      do {
        byte[] bytes = LocalPaths.read(file, offset + at, (int) Math.min(BLOCK, length - at));
        FileService.require(bytes.length > 0 || length == 0, file + " shrank while it was read");
        if (output == null) {
          driver.ask("write", target, at, bytes, Files.isExecutable(file));
        } else {
          output.write(bytes);
        }
        at += bytes.length;
      } while (at < length);
    }
    if (path != null && Files.isExecutable(file)) {
      makeExecutable(files.systemOf(path), path);
    }
  }
}
