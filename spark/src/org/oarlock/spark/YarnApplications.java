package org.oarlock.spark;

import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationsRequest;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException;
import org.apache.spark.SparkContext;

/** Asks YARN's resource manager. */
final class YarnApplications {
  private final Configuration configuration;

  YarnApplications(Configuration configuration) {
    this.configuration = new YarnConfiguration(configuration);
  }

  /** Under Kerberos, a driver on the cluster has only tokens that the manager does not take. */
  static boolean hasCredentials() throws IOException {
    return !UserGroupInformation.isSecurityEnabled()
        || UserGroupInformation.getLoginUser().hasKerberosCredentials();
  }

  private YarnClient connect() {
    YarnClient client = YarnClient.createYarnClient();
    client.init(configuration);
    client.start();
    return client;
  }

  /** By memory alone, which is all that YARN counts unless the site says otherwise. */
  long executorsThatFit(SparkContext spark) throws Exception {
    long mebibytes =
        spark.executorMemory() + spark.conf().getSizeAsMb("spark.executor.memoryOverhead", "384m");
    long executors = 0;
    try (YarnClient client = connect()) {
      for (NodeReport node : client.getNodeReports(NodeState.RUNNING)) {
        executors += node.getCapability().getMemorySize() / mebibytes;
      }
    }
    return executors;
  }

  /** The id of the recent application that has the job's id in its name. */
  String find(String job) throws Exception {
    GetApplicationsRequest request = GetApplicationsRequest.newInstance();
    request.setStartRange(System.currentTimeMillis() - TimeUnit.DAYS.toMillis(1), Long.MAX_VALUE);
    request.setApplicationTypes(Collections.singleton("SPARK"));
    try (YarnClient client = connect()) {
      for (ApplicationReport report : client.getApplications(request)) {
        if (report.getName().contains(job)) {
          return report.getApplicationId().toString();
        }
      }
    }
    throw new IOException("YARN has no application for " + job);
  }

  /** Its state and diagnostics. */
  List<String> report(String application) throws Exception {
    try (YarnClient client = connect()) {
      ApplicationReport report = client.getApplicationReport(ApplicationId.fromString(application));
      return Arrays.asList(
          report.getYarnApplicationState().name(), Channel.bytes(report.getDiagnostics()));
    } catch (ApplicationNotFoundException forgotten) {
      return Arrays.asList("FINISHED", "");
    }
  }

  void kill(String application) throws Exception {
    try (YarnClient client = connect()) {
      client.killApplication(ApplicationId.fromString(application));
    }
  }
}
