"""HDFS and YARN on loopback, for the tests, the benchmarks and `./dev cluster`."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "build/tools"
SPARK_HOME = TOOLS / "spark-4"


def dfs_command(conf: Path, *words: str | Path) -> list[str]:
    """What `hdfs dfs WORDS` runs."""
    classes = f"{conf}:{TOOLS}/hadoop/*"
    logging = "-Dlog4j.configuration=dfs-logging.properties"
    return ["java", logging, "-cp", classes, "org.apache.hadoop.fs.FsShell", *map(str, words)]


@contextmanager
def running_hadoop(folder: Path) -> Iterator[dict[str, str]]:
    """Yields the variables with which spark-submit finds it."""
    java = ["java", "-Xmx1g", "--add-opens", "java.base/java.lang=ALL-UNNAMED"]
    classes = f"{TOOLS}/hadoop:{TOOLS}/hadoop/*"
    home = Path(os.path.realpath(subprocess.getoutput("command -v java"))).parents[1]
    with (
        (folder / "servers.log").open("w") as log,
        subprocess.Popen(
            [*java, "-Djava.net.preferIPv4Stack=true", "-cp", classes, "MiniCluster", folder],
            env={"JAVA_HOME": str(home), **os.environ},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        ) as servers,
    ):
        assert servers.stdout is not None
        if b"ready\n" not in servers.stdout:
            raise RuntimeError((folder / "servers.log").read_text()[-4000:])
        (folder / "conf/dfs-logging.properties").write_text("log4j.rootLogger=OFF\n")
        # Spark's jars are on every host here, so applications need not upload them.
        (folder / "conf/spark-defaults.conf").write_text(
            f"spark.yarn.jars local:{SPARK_HOME}/jars/*\n"
            "spark.yarn.scheduler.heartbeat.interval-ms 500\n"
            "spark.yarn.report.interval 200ms\n"
            "spark.executorEnv.SPARK_LOCAL_IP 127.0.0.1\n"
            "spark.yarn.appMasterEnv.SPARK_LOCAL_IP 127.0.0.1\n"
        )
        yield {
            "HADOOP_CONF_DIR": str(folder / "conf"),
            "SPARK_CONF_DIR": str(folder / "conf"),
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_LOCAL_IP": "127.0.0.1",
        }


def main() -> None:
    for ending in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory(prefix="oarlock-cluster-", dir="/var/tmp") as folder,
        running_hadoop(Path(folder)) as variables,
        suppress(KeyboardInterrupt),
    ):
        settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
        print(
            "HDFS and YARN are running, with no authentication, for every user of this host.\n"
            "In another terminal:\n\n"
            f"  export {settings}\n"
            f'  dfs() {{ {shlex.join(dfs_command(Path(folder) / "conf"))} "$@"; }}\n'
            "  ./dev oarlock run --on yarn -n 2 --output-dir hdfs:///first -- "
            "sh -c 'hostname >host-{rank}'\n"
            "  dfs -ls /first\n\n"
            "Ctrl-C stops them and removes their files, which can take 20 seconds.",
            flush=True,
        )
        signal.pause()


if __name__ == "__main__":
    main()
