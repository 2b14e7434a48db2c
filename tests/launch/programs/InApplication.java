import java.util.Arrays;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.oarlock.spark.Oarlock;

/** A user's application: runs the command that it is given twice, around a Spark job of its own. */
public final class InApplication {
  private InApplication() {}

  public static void main(String[] command) throws Exception {
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf())) {
      int code = Oarlock.run(spark, Arrays.asList(command));
      System.out.println("code " + code);
      if (code == 0) {
        System.out.println("count " + spark.parallelize(Arrays.asList(1, 2, 3)).count());
        System.out.println("code " + Oarlock.run(spark, Arrays.asList(command)));
      }
    }
  }
}
