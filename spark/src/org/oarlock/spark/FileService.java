package org.oarlock.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.ipc.RemoteException;

/** Serves src/launch/files/jvm_files.cpp through Hadoop's FileSystem API. */
final class FileService implements Calls.Service {
  /** Stands for a folder's length. */
  static final String FOLDER = "folder";
  /** For each file in a listing. */
  static final int LISTED_FIELDS = 5;

  private final Callable<Configuration> makeConfiguration;
  private final HubClient driver;
  private final Set<String> guarded = ConcurrentHashMap.newKeySet();
  private Configuration configuration;

  /** In a task, paths with no scheme are the driver's. Elsewhere {@code driver} is null. */
  FileService(Callable<Configuration> makeConfiguration, HubClient driver) {
    this.makeConfiguration = makeConfiguration;
    this.driver = driver;
  }

  synchronized Configuration configuration() throws Exception {
    if (configuration == null) {
      configuration = makeConfiguration.call();
    }
    return configuration;
  }

  static Path pathOf(String location) {
    return new Path(Channel.text(location));
  }

  FileSystem systemOf(Path path) throws Exception {
    FileSystem system = path.getFileSystem(configuration());
    // The plain one would put a .crc file beside each output.
    return system instanceof LocalFileSystem ? ((LocalFileSystem) system).getRaw() : system;
  }

  @Override
  public List<String> answer(List<String> request) throws Exception {
    List<String> operands = request.subList(1, request.size());
    switch (request.get(0)) {
      case "fetch":
        new Transfers(this, driver).fetch(operands);
        return Collections.emptyList();
      case "store":
        new Transfers(this, driver).store(operands);
        return Collections.emptyList();
      case "guard":
        guarded.add(operands.get(0));
        return Collections.emptyList();
      case "unguard":
        guarded.remove(operands.get(0));
        return Collections.emptyList();
      case "job-folder":
        return Collections.singletonList(createJobFolder(operands.get(0)));
      default:
        return operate(request.get(0), pathOf(operands.get(0)), operands);
    }
  }

  private List<String> operate(String kind, Path path, List<String> operands) throws Exception {
    FileSystem system = systemOf(path);
    switch (kind) {
      case "list":
        return list(system, path);
      case "exists":
        return Collections.singletonList(String.valueOf(system.exists(path)));
      case "read":
        byte[] bytes =
            read(path, Long.parseLong(operands.get(1)), Integer.parseInt(operands.get(2)));
        return Collections.singletonList(new String(bytes, ISO_8859_1));
      case "probe":
        probe(system, path);
        break;
      case "folder":
        require(system.mkdirs(path), "cannot create " + path);
        break;
      case "private-folder":
        require(system.mkdirs(path), "cannot create " + path);
        limitAccess(system, path, 0700);
        break;
      case "touch":
        if (!system.exists(path)) {
          try (OutputStream output = system.create(path, true)) {
            output.write(operands.get(1).getBytes(ISO_8859_1));
          }
        }
        break;
      case "take-over-access":
        takeOverAccess(system, path, system.getFileStatus(pathOf(operands.get(1))));
        break;
      case "rename":
        // Onto a folder, Hadoop would move it inside.
        Path to = pathOf(operands.get(1));
        require(!system.exists(to), to + " exists already");
        require(system.rename(path, to), "cannot rename " + path + " to " + to);
        break;
      case "join":
        join(system, path, operands.subList(1, operands.size()));
        break;
      case "remove":
        system.delete(path, true);
        break;
      default:
        throw new IOException("this jar is from another build of Oarlock: it lacks " + kind);
    }
    return Collections.emptyList();
  }

  /** HDFS relinks the blocks. Any other file system has the bytes pass through here. */
  private static void join(FileSystem system, Path first, List<String> others) throws IOException {
    Path[] rest = others.stream().map(FileService::pathOf).toArray(Path[] ::new);
    if ("hdfs".equals(system.getUri().getScheme())) {
      try {
        system.concat(first, rest);
        return;
      } catch (RemoteException refused) {
        // As in an encryption zone. The name node has then changed nothing.
        System.err.println("oarlock: copying the pieces of " + first + ": " + refused.getMessage());
      }
    }
    Path whole = first.suffix(".joined");
    List<Path> pieces = new ArrayList<>(Arrays.asList(rest));
    pieces.add(0, first);
    try (OutputStream output = system.create(whole, false)) {
      for (Path piece : pieces) {
        try (FSDataInputStream input = system.open(piece)) {
          IOUtils.copyBytes(input, output, 1 << 20, false);
        }
      }
    }
    limitAccess(system, whole, modeOf(system, system.getFileStatus(first)));
    for (Path piece : pieces) {
      system.delete(piece, false);
    }
    require(system.rename(whole, first), "cannot rename " + whole);
  }

  /** Object stores have no permissions to read, so it tries. The JVM's end waits for it. */
  private synchronized void probe(FileSystem system, Path path) throws IOException {
    Path folder = path.getParent();
    while (!folder.isRoot() && !system.exists(folder)) {
      folder = folder.getParent();
    }
    Path trial = new Path(folder, ".oarlock-" + UUID.randomUUID());
    require(system.mkdirs(trial), "cannot create a folder in " + folder);
    system.delete(trial, true);
  }

  /** Object stores have no modes, and ignore this. */
  static void limitAccess(FileSystem system, Path path, int mode) throws IOException {
    int now = modeOf(system, system.getFileStatus(path));
    if (Transfers.limit(now, mode) != now) {
      system.setPermission(path, new FsPermission((short) Transfers.limit(now, mode)));
    }
  }

  private static void takeOverAccess(FileSystem system, Path path, FileStatus replaced)
      throws IOException {
    int mode = modeOf(system, replaced);
    try {
      if (!replaced.getGroup().equals(system.getFileStatus(path).getGroup())) {
        system.setOwner(path, null, replaced.getGroup());
      }
      if (replaced.hasAcl()) {
        system.modifyAclEntries(path, system.getAclStatus(replaced.getPath()).getEntries());
      }
    } catch (IOException refused) {
      // Another group must not get the first one's rights.
      mode &= 0700;
    }
    system.setPermission(path, new FsPermission((short) mode));
  }

  static void require(boolean holds, String otherwise) throws IOException {
    if (!holds) {
      throw new IOException(otherwise);
    }
  }

  /** Also sees what a writer has flushed but not closed. */
  byte[] read(Path path, long offset, int length) throws Exception {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (FSDataInputStream input = systemOf(path).open(path)) {
      input.seek(offset);
      byte[] block = new byte[1 << 16];
      for (int count; bytes.size() < length
           && (count = input.read(block, 0, Math.min(block.length, length - bytes.size()))) > 0;) {
        bytes.write(block, 0, count);
      }
    } catch (EOFException beyondTheEnd) {
      return new byte[0];
    }
    return bytes.toByteArray();
  }

  /**
   * A source, a name, a length, a mode and the millisecond of its last change, for each. A pattern
   * is listed as a folder of its matches.
   */
  private static List<String> list(FileSystem system, Path path) throws IOException {
    List<String> fields = new ArrayList<>();
    try {
      walk(system, system.getFileStatus(path), "", fields);
    } catch (FileNotFoundException missing) {
      FileStatus[] matches = fields.isEmpty() ? system.globStatus(path) : null;
      require(fields.isEmpty(), path + " changed while it was being listed");
      if (matches == null || matches.length == 0) {
        return fields;
      }
      // Names start at the first part that holds a pattern, so that no two are the same.
      String whole = system.makeQualified(path).toString();
      int start = whole.lastIndexOf('/', whole.split("[*?\\[{\\\\]", 2)[0].length()) + 1;
      fields.addAll(Arrays.asList(Channel.bytes(whole), "", FOLDER, String.valueOf(0777), "0"));
      for (FileStatus match : matches) {
        walk(system, match, match.getPath().toString().substring(start), fields);
      }
    }
    return fields;
  }

  private static void walk(FileSystem system, FileStatus status, String name, List<String> fields)
      throws IOException {
    fields.add(Channel.bytes(status.getPath().toString()));
    fields.add(Channel.bytes(name));
    fields.add(status.isDirectory() ? FOLDER : String.valueOf(status.getLen()));
    fields.add(String.valueOf(modeOf(system, status)));
    fields.add(String.valueOf(status.getModificationTime()));
    if (status.isDirectory()) {
      FileStatus[] entries = system.listStatus(status.getPath());
      Arrays.sort(entries);
      for (FileStatus entry : entries) {
        walk(system, entry, (name.isEmpty() ? "" : name + "/") + entry.getPath().getName(), fields);
      }
    }
  }

  private static int modeOf(FileSystem system, FileStatus status) throws IOException {
    // For a local file's permissions, Hadoop would start a process.
    return 0777
        & (system instanceof RawLocalFileSystem
               ? LocalPaths.modeOf(
                     ((RawLocalFileSystem) system).pathToFile(status.getPath()).toPath())
               : status.getPermission().toShort());
  }

  private String createJobFolder(String job) throws Exception {
    FileSystem system = FileSystem.get(configuration());
    Path folder = new Path(system.getHomeDirectory(), ".oarlock/" + job);
    require(
        FileSystem.mkdirs(systemOf(folder), folder, new FsPermission((short) 0700)),
        "cannot create " + folder);
    return Channel.bytes(folder.toString());
  }

  /** Removes what the native process asked to have removed at its end. */
  synchronized void removeGuarded() {
    for (String location : guarded) {
      try {
        if (location.startsWith("/")) {
          LocalPaths.remove(LocalPaths.of(location));
        } else {
          systemOf(pathOf(location)).delete(pathOf(location), true);
        }
      } catch (Exception failure) {
        System.err.println("oarlock: cannot remove " + location + ": " + failure);
      }
    }
  }
}
