import java.io.File;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/**
 * Runs HDFS and YARN on loopback, with their files in a folder. It writes the clients' settings to
 * conf/ there, prints "ready", and stops at the end of its standard input.
 */
public final class MiniCluster {
  private MiniCluster() {}

  public static void main(String[] arguments) throws Exception {
    org.apache.log4j.BasicConfigurator.configure(
        new org.apache.log4j.ConsoleAppender(new org.apache.log4j.SimpleLayout(), "System.err"));
    org.apache.log4j.Logger.getRootLogger().setLevel(org.apache.log4j.Level.WARN);
    File folder = new File(arguments[0]).getAbsoluteFile();
    Configuration settings = settings(folder);
    try (MiniDFSCluster hdfs =
             new MiniDFSCluster.Builder(settings, new File(folder, "hdfs")).build();
         MiniYARNCluster yarn = new MiniYARNCluster("yarn", 1, 1, 1)) {
      hdfs.waitActive();
      yarn.init(new YarnConfiguration(settings));
      yarn.start();
      if (!yarn.waitForNodeManagersToConnect(60_000)) {
        throw new IllegalStateException("the node manager did not start");
      }
      writeClientSettings(yarn.getConfig(), new File(folder, "conf"));
      System.out.println("ready");
      while (System.in.read() >= 0) {
        continue;
      }
    }
    System.exit(0);
  }

  private static Configuration settings(File folder) {
    System.setProperty("test.build.data", new File(folder, "data").getPath());
    Configuration settings = new Configuration();
    String scheduler = "yarn.scheduler.capacity.";
    settings.set(scheduler + "root.queues", "default,batch,full");
    // It accepts applications, and never starts one.
    settings.set(scheduler + "root.full.capacity", "0");
    settings.set(scheduler + "root.full.maximum-capacity", "0");
    settings.set(scheduler + "root.full.maximum-applications", "100");
    for (String queue : new String[] {"default", "batch"}) {
      settings.set(scheduler + "root." + queue + ".capacity", "50");
      settings.set(scheduler + "root." + queue + ".user-limit-factor", "2");
    }
    settings.set(scheduler + "maximum-am-resource-percent", "1");
    settings.set("hadoop.tmp.dir", new File(folder, "tmp").getPath());
    settings.set("yarn.minicluster.yarn.nodemanager.resource.memory-mb", "12288");
    settings.set("yarn.scheduler.minimum-allocation-mb", "256");
    settings.set("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "200");
    settings.set(
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", "100");
    settings.set("yarn.nodemanager.vmem-check-enabled", "false");
    for (String server : new String[] {"resourcemanager", "nodemanager"}) {
      settings.set("yarn." + server + ".hostname", "localhost");
      settings.set("yarn." + server + ".bind-host", "127.0.0.1");
    }
    return settings;
  }

  private static void writeClientSettings(Configuration all, File folder) throws Exception {
    Configuration client = new Configuration(false);
    for (Map.Entry<String, String> entry : all) {
      if (entry.getKey().matches("fs.defaultFS|yarn.resourcemanager.*address")) {
        client.set(entry.getKey(), all.get(entry.getKey()));
      }
    }
    client.set("dfs.replication", "1");
    Files.createDirectories(folder.toPath());
    for (String name : new String[] {"core-site.xml", "yarn-site.xml"}) {
      try (OutputStream output = Files.newOutputStream(new File(folder, name).toPath())) {
        client.writeXml(output);
      }
    }
  }
}
