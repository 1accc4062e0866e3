"""pg_dump into psql, with a private PostgreSQL cluster that listens only on a Unix socket."""
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from fault_proxy import FaultProxy
from harness import PIPE, PROJECT_DIRECTORY, TIMEOUT_SECONDS, TestEnvironment, wait_until
from transfers import CommandBarrier, expect_failure, start_receiver, start_sender

SERVER_PATTERN = "usr/lib/postgresql/*/bin/postgres"
# Where scripts/install-packages unpacks the server if it is not installed.
UNPACKED_ROOT = PROJECT_DIRECTORY / "build/tools/root"
RESTORE_COMMAND = "psql --quiet --single-transaction -v ON_ERROR_STOP=1 -f - -o /dev/null"
CREATE_TABLE = "CREATE TABLE orders AS SELECT id, md5(id::text) AS note FROM generate_series(1, 30000) AS id"
SELECT_DIGEST = "SELECT count(*), md5(string_agg(note, '' ORDER BY id)) FROM orders"


class Cluster:
    def __init__(self, env):
        self.variables = {"PGHOST": str(env.directory), "PGPORT": "5432", "PGUSER": "postgres"}
        self._env = env
        # The server refuses to run as root.
        user_options = {}
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(env.directory, user.pw_uid, user.pw_gid)
            user_options = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        server_path = self._find_server()
        initdb_arguments = ["--no-sync", "--no-locale", "--auth=trust", "--username=postgres", "data"]
        env.spawn(server_path.with_name("initdb"), *initdb_arguments, **user_options).expect_exit()
        server = env.spawn(server_path, "-D", "data", "-F", "-h", "", "-k", env.directory, "-p", 5432, **user_options)
        # Unlike SIGKILL, SIGQUIT also ends the server's children and removes its shared memory.
        env.callback(server.wait, TIMEOUT_SECONDS)
        env.callback(server.send_signal, signal.SIGQUIT)
        server.wait_for_stderr("ready to accept connections")

    def _find_server(self):
        if paths := sorted(Path("/").glob(SERVER_PATTERN)):
            return paths[-1]
        assert list(UNPACKED_ROOT.glob(SERVER_PATTERN)), f"no {SERVER_PATTERN}; run scripts/install-packages test"
        # The server's user may have no access to the project directory.
        return max(shutil.copytree(UNPACKED_ROOT, self._env.directory / "root", symlinks=True).glob(SERVER_PATTERN))

    def run_query(self, database, query):
        arguments = ["psql", "--no-psqlrc", "--tuples-only", "--no-align", "--command", query, database]
        variables = self._env.variables | self.variables
        return subprocess.run(arguments, env=variables, stdout=PIPE, text=True, check=True).stdout.strip()


@pytest.fixture(scope="module")
def cluster():
    # pytest's temporary directories are accessible only to their owner.
    with TestEnvironment(Path(tempfile.mkdtemp())) as cluster_env:
        cluster = Cluster(cluster_env)
        cluster.run_query("postgres", CREATE_TABLE)
        yield cluster


def start_restore(env, cluster, database):
    env.variables |= cluster.variables
    cluster.run_query("postgres", f"CREATE DATABASE {database}")
    return start_receiver(env, "--exec", f"{RESTORE_COMMAND} {database}")


def test_dump_is_restored_despite_resets(env, cluster):
    receiver = start_restore(env, cluster, "complete")
    proxy = FaultProxy(env, receiver.port, max_client_bytes=400_000)
    arguments = ["--streams", 1, "--compress", "never", "--exec", "pg_dump postgres"]
    start_sender(env, proxy.port, *arguments).expect_exit()
    assert cluster.run_query("complete", SELECT_DIGEST) == cluster.run_query("postgres", SELECT_DIGEST)
    receiver.expect_exit()
    assert len(proxy.connections) > 1


def test_truncated_dump_is_rolled_back(env, cluster):
    # At EOF, psql would commit the rows that it has read.
    receiver, barrier = start_restore(env, cluster, "truncated"), CommandBarrier(env)
    command = f"pg_dump postgres | sed -n 1,20000p; {barrier.wait_command}; exit 1"
    sender = start_sender(env, receiver.port, "--exec", command)
    select_queries = "SELECT query FROM pg_stat_activity WHERE datname = 'truncated' AND usename IS NOT NULL"
    wait_until(lambda: "COPY" in cluster.run_query("postgres", select_queries), "psql to start COPY")
    barrier.release()
    expect_failure(sender, 4, "status 1")
    expect_failure(receiver, 3, "status 1")
    wait_until(lambda: not cluster.run_query("postgres", select_queries), "psql to disconnect")
    assert cluster.run_query("truncated", "SELECT to_regclass('orders') IS NULL") == "t"


def test_failed_restore_fails_sender(env, cluster):
    receiver = start_restore(env, cluster, "conflicting")
    cluster.run_query("conflicting", "CREATE TABLE orders ()")
    # pg_dump prints a line of its own if it is stopped.
    expect_failure(start_sender(env, receiver.port, "--exec", "pg_dump postgres 2> /dev/null"), 3, "command")
    receiver.expect_exit(4)
    assert "already exists" in receiver.read_stderr()
