import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.oarlock.spark.Oarlock;
import scala.collection.Iterator;
import scala.runtime.AbstractFunction1;

/** Prints, for each round, the seconds of an empty barrier stage and of the command it is given. */
public final class TimeLaunches {
  private TimeLaunches() {}

  private static final class Nothing extends AbstractFunction1<Iterator<Integer>, Iterator<Integer>>
      implements java.io.Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public Iterator<Integer> apply(Iterator<Integer> partition) {
      return partition;
    }
  }

  public static void main(String[] arguments) throws Exception {
    List<String> command = Arrays.asList(arguments).subList(1, arguments.length);
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf())) {
      for (int round = 0; round < Integer.parseInt(arguments[0]); round++) {
        long start = System.nanoTime();
        JavaRDD<Integer> slots = spark.parallelize(Arrays.asList(0, 1), 2);
        slots.rdd().barrier().mapPartitions(new Nothing(), false, slots.classTag()).count();
        long middle = System.nanoTime();
        if (Oarlock.run(spark, command) != 0) {
          throw new IllegalStateException("the job failed");
        }
        System.out.println((middle - start) / 1e9 + " " + (System.nanoTime() - middle) / 1e9);
      }
    }
  }
}
