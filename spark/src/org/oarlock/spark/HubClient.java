package org.oarlock.spark;

import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.rpc.RpcTimeout;
import org.apache.spark.util.RpcUtils;
import scala.concurrent.duration.FiniteDuration;
import scala.reflect.ClassTag$;

/** A task's side of the {@link Hub}. */
final class HubClient {
  private final RpcEndpointRef hub;
  private final byte[] secret;

  HubClient(String name, byte[] secret) {
    SparkEnv spark = SparkEnv.get();
    this.hub = RpcUtils.makeDriverRef(name, spark.conf(), spark.rpcEnv());
    this.secret = secret;
  }

  Object ask(String kind, Object... operands) {
    return askWithin(120, kind, operands);
  }

  Object askWithin(long seconds, String kind, Object... operands) {
    RpcTimeout timeout = new RpcTimeout(new FiniteDuration(seconds, TimeUnit.SECONDS), "Oarlock");
    return hub.askSync(new Object[] {secret, kind, operands}, timeout, ClassTag$.MODULE$.AnyRef());
  }
}
