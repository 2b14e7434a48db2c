package org.oarlock.spark;

import java.util.OptionalLong;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.deploy.DeployMessages;
import org.apache.spark.deploy.master.WorkerInfo;
import org.apache.spark.rpc.RpcAddress;
import scala.reflect.ClassTag$;

/** How many slots an application could ever have, so that it does not wait for more in vain. */
final class Capacity {
  /** The setting that turns this off, for a cluster that grows on demand. */
  static final String CHECK = "spark.oarlock.checkCapacity";

  private Capacity() {}

  static int slotsNow(SparkContext spark) {
    return spark.maxNumConcurrentTasks(spark.resourceProfileManager().defaultResourceProfile());
  }

  /** Empty if the scheduler does not tell. */
  static OptionalLong mostSlots(SparkContext spark) {
    if (spark.isLocal()) {
      return OptionalLong.of(slotsNow(spark));
    }
    SparkConf settings = spark.conf();
    if (!settings.getBoolean(CHECK, true)) {
      return OptionalLong.empty();
    }
    int taskCpus = settings.getInt("spark.task.cpus", 1);
    try {
      if (spark.master().equals("yarn") && YarnApplications.hasCredentials()) {
        long executors = Math.min(
            settings.getInt("spark.executor.instances", 2),
            new YarnApplications(spark.hadoopConfiguration()).executorsThatFit(spark));
        return OptionalLong.of(executors * (settings.getInt("spark.executor.cores", 1) / taskCpus));
      }
      if (spark.master().startsWith("spark://") && !spark.master().contains(",")) {
        long allowed = settings.getLong("spark.cores.max", Long.MAX_VALUE);
        return OptionalLong.of(Math.min(allowed, standaloneCores(spark)) / taskCpus);
      }
    } catch (Exception | LinkageError unknown) {
      System.err.println("oarlock: cannot tell the cluster's size: " + unknown);
    }
    return OptionalLong.empty();
  }

  private static long standaloneCores(SparkContext spark) {
    DeployMessages.MasterStateResponse state =
        spark.env()
            .rpcEnv()
            .setupEndpointRef(RpcAddress.fromSparkURL(spark.master()), "Master")
            .askSync(
                DeployMessages.RequestMasterState$.MODULE$,
                ClassTag$.MODULE$.apply(DeployMessages.MasterStateResponse.class));
    long cores = 0;
    for (WorkerInfo worker : state.workers()) {
      int each = spark.conf().getInt("spark.executor.cores", worker.cores());
      long executors = Math.min(worker.cores() / each, worker.memory() / spark.executorMemory());
      int gpus = spark.conf().getInt("spark.executor.resource.gpu.amount", 0);
      if (gpus > 0) {
        boolean hasGpus = worker.resources().contains("gpu");
        int present = hasGpus ? worker.resources().apply("gpu").addresses().size() : 0;
        executors = Math.min(executors, present / gpus);
      }
      cores += worker.isAlive() ? executors * each : 0;
    }
    return cores;
  }

  static boolean allocatesDynamically(SparkContext spark) {
    return !spark.isLocal() && spark.conf().getBoolean("spark.dynamicAllocation.enabled", false);
  }
}
