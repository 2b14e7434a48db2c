"""A real Slurm on the hosts of a test network."""

import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from hosts import server
from jobs import eventually


@contextmanager
def slurm_on(network, folder, cpus=2):
    """Yields the variables that its commands need."""
    folder.mkdir()
    network.name_hosts(folder)
    nodes = [
        f"NodeName={host.name} NodeAddr={host.address} CPUs={cpus} RealMemory={1000 * cpus} "
        "Gres=gpu:2"
        for host in network.hosts
    ]
    settings = f"""
        ClusterName=test
        SlurmctldHost={socket.gethostname()}({network.address})
        SlurmUser=root
        AuthInfo=socket={folder}/munge.socket,cred_expire=5
        StateSaveLocation={folder}
        SlurmctldPidFile={folder}/controller.pid
        SlurmdPidFile={folder}/%n.pid
        SlurmdSpoolDir={folder}/%n
        SlurmdParameters=config_overrides
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU_Memory
        DefMemPerCPU=500
        SchedulerParameters=batch_sched_delay=0,sched_interval=1
        MailProg=/bin/true
        GresTypes=gpu
        {chr(10).join(nodes)}
        PartitionName=main Nodes=ALL Default=YES MaxTime=60
        PartitionName=single Nodes=node2
    """
    (folder / "slurm.conf").write_text("\n".join(line.strip() for line in settings.splitlines()))
    (folder / "gres.conf").write_text("Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n")
    (folder / "munge.key").write_bytes(os.urandom(64))
    (folder / "munge.key").chmod(0o600)
    variables = {"SLURM_CONF": str(folder / "slurm.conf")}
    env = {**os.environ, **variables}
    munge = ["/usr/sbin/munged", "--foreground", "--force", f"--socket={folder}/munge.socket"]
    munge += [f"--{name}-file={folder}/munge.{name}" for name in ["key", "pid", "seed"]]
    with ExitStack() as stack:
        stack.enter_context(server(munge, folder / "munge.log"))
        assert eventually((folder / "munge.socket").exists)
        stack.enter_context(
            server(["/usr/sbin/slurmctld", "-D"], folder / "controller.log", env=env)
        )
        for host in network.hosts:
            (folder / host.name).mkdir()
            command = [*host.enter, "/usr/sbin/slurmd", "-D"]
            stack.enter_context(server(command, folder / f"{host.name}.log", env=env))
        assert eventually(
            lambda: (
                ask(variables, "sinfo", "-h", "-p", "main", "-o", "%D %t") == f"{len(nodes)} idle"
            )
        )
        yield variables


def ask(variables, *command):
    env = {**os.environ, **variables}
    return subprocess.run(command, env=env, capture_output=True, text=True).stdout.strip()
