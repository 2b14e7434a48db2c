"""The plan for a large cluster against the real launchers, and the bundle on a bare system."""

import re
import shlex
import shutil
import subprocess

import pytest
from jobs import ROOT, eventually, spark_variables

pytestmark = pytest.mark.cluster


def test_the_launcher_asks_for_a_daemon_on_each_of_200_hosts(oarlock, network, probe):
    flags = ["--on", "yarn", "-n", 800, "--ranks-per-host", 4]
    plan = oarlock.run("run", "--dry-run", *flags, probe, env=spark_variables(4, oarlock.folder))
    (line,) = re.findall(r"^launcher +(.*)", plan.stdout, re.MULTILINE)
    # The first host is this one. The others are only named, since the agent just records them.
    others = [f"10.77.0.{number + 20}" for number in range(1, 200)]
    slots = " slots=4" if "--hostfile" in line else ":4"
    hosts = [network.address, *others]
    (oarlock.folder / "hosts").write_text("".join(f"{host}{slots}\n" for host in hosts))
    line = line.replace("HOST0", network.address)
    line = line.replace("SESSION", str(oarlock.folder)).replace("SUBNET", "10.77.0.0/24")
    asked = oarlock.folder / "asked"
    asked.touch()
    (oarlock.folder / "rsh").write_text(f'#!/bin/sh\necho "$1" >>{asked}\n')
    (oarlock.folder / "rsh").chmod(0o755)
    # A process namespace ends the launcher, which would wait for ever, with all that it started.
    contained = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    env = {**oarlock.env, "OARLOCK_TASK_PROGRAM": "true"}
    with subprocess.Popen([*contained, *shlex.split(line)], env=env) as launcher:
        eventually(lambda: len(asked.read_text().split()) >= 199, 60)
        launcher.kill()
    assert sorted(asked.read_text().split()) == sorted(others)


def test_the_bundle_runs_on_a_system_with_no_glibc_at_all(oarlock):
    root = oarlock.folder / "root"
    subprocess.run([oarlock.program.with_name("oarlock-task"), "bundle", root / "a b"], check=True)
    for name in ["bin", "proc", "tmp", "dev"]:
        (root / name).mkdir()
    shutil.copy(shutil.which("busybox"), root / "bin/sh")
    shutil.copy(ROOT / "examples/debian-depends.tsv.gz", root)
    script = """mount -t proc none "$0/proc" && mount --rbind /dev "$0/dev" &&
        exec chroot "$0" '/a b/bin/oarlock' run --env OARLOCK_CACHE=/tmp -- \
            '/a b/bin/oarlock' graph pagerank debian-depends.tsv.gz"""
    env = {**oarlock.env, "OARLOCK_STATE": "/tmp"}
    command = ["unshare", "--mount", "sh", "-c", script, root]
    result = subprocess.run(
        command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert result.stdout.split()[:2] == ["0.144988", "libc6"], result.stderr
