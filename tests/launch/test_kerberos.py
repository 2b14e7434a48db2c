"""Staging to an HDFS name node that demands Kerberos, with a real key server."""

import os
import subprocess
import time
from contextlib import ExitStack

import pytest
from hosts import server
from jobs import TOOLS, Jobs, eventually, spark_variables

pytestmark = pytest.mark.cluster

REALM = """
[libdefaults]
default_realm = TEST
dns_lookup_kdc = false
udp_preference_limit = 1
clockskew = 5
[realms]
TEST = {{
  kdc = 127.0.0.1:8888
  kdc_listen = 127.0.0.1:8888
  kdc_tcp_listen = 127.0.0.1:8888
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
"""


@pytest.fixture
def secure_hdfs(folder):
    (folder / "krb5.conf").write_text(REALM.format(folder=folder))
    settings = {
        "fs.defaultFS": "hdfs://localhost:8020",
        "hadoop.security.authentication": "kerberos",
        "hadoop.tmp.dir": folder,
        "dfs.block.access.token.enable": "true",
        "dfs.permissions.enabled": "false",
        "dfs.namenode.http-address": "localhost:9870",
        "dfs.namenode.kerberos.principal": "hdfs/localhost@TEST",
        "dfs.namenode.keytab.file": folder / "keys",
        "dfs.web.authentication.kerberos.principal": "HTTP/localhost@TEST",
    }
    entries = [
        f"<property><name>{k}</name><value>{v}</value></property>" for k, v in settings.items()
    ]
    (folder / "core-site.xml").write_text(f"<configuration>{''.join(entries)}</configuration>")
    (folder / "hdfs-site.xml").write_text((folder / "core-site.xml").read_text())
    variables = {
        "KRB5_CONFIG": str(folder / "krb5.conf"),
        "KRB5_KDC_PROFILE": str(folder / "krb5.conf"),
        "KRB5CCNAME": str(folder / "ticket"),
        "HADOOP_CONF_DIR": str(folder),
        "JAVA_TOOL_OPTIONS": f"-Djava.security.krb5.conf={folder}/krb5.conf",
    }
    env = {**os.environ, **variables}

    def run(*command):
        subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)

    run("/usr/sbin/kdb5_util", "create", "-s", "-P", os.urandom(8).hex())
    for name in ["hdfs/localhost", "HTTP/localhost", "user"]:
        run("/usr/sbin/kadmin.local", "addprinc", "-randkey", name)
        run("/usr/sbin/kadmin.local", "ktadd", "-k", folder / "keys", name)
    name_node = ["java", "-cp", f"{folder}:{TOOLS}/hadoop/*"]
    name_node += ["org.apache.hadoop.hdfs.server.namenode.NameNode"]
    with ExitStack() as stack:
        stack.enter_context(server(["/usr/sbin/krb5kdc", "-n"], folder / "kdc.log", env=env))
        assert eventually(lambda: is_listening(8888))
        run(*name_node, "-format")
        stack.enter_context(server(name_node, folder / "name-node.log", env=env))
        assert eventually(lambda: is_listening(8020), 60), (folder / "name-node.log").read_text()
        yield variables


def is_listening(port):
    return f":{port} " in subprocess.getoutput("ss --listening --tcp --numeric")


def test_a_missing_or_expired_ticket_says_to_run_kinit_and_a_fresh_one_works(oarlock, secure_hdfs):
    jobs = Jobs(oarlock, "--on", "local[1]", env=secure_hdfs | spark_variables(4, oarlock.folder))
    words = ["--output-dir", "hdfs:///out", "true"]

    def kinit(lifetime):
        command = ["kinit", "-l", lifetime, "-k", "-t", oarlock.folder / "keys", "user"]
        subprocess.run(command, env=oarlock.env, check=True)

    assert "run kinit" in jobs.run(*words, code=125).stderr
    kinit("2s")
    time.sleep(8)
    assert "run kinit" in jobs.run(*words, code=125).stderr
    kinit("1h")
    jobs.run(*words)
    assert "exists already" in jobs.run(*words, code=125).stderr
