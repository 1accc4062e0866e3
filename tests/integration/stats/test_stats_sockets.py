"""The stats socket and --metrics: discovery, access control, and invalid clients."""
import contextlib
import http.client
import json
import os
import re
import signal
import socket

import pytest
from harness import HOST, MIB, PIPE, TIMEOUT_SECONDS, make_random_bytes, receive_bytes, wait_until


def get_socket_path(env, process):
    return env.directory / "run" / f"{process.pid}.sock"


def connect_stats_socket(env, process):
    sock = env.enter_context(socket.socket(socket.AF_UNIX))
    sock.settimeout(TIMEOUT_SECONDS)
    sock.connect(str(get_socket_path(env, process)))
    return sock


def list_pids(env, **options):
    return {json.loads(line)["pid"] for line in env.run("stats", "--json", **options).splitlines()}


def start_metrics_server(env, *arguments):
    server = env.start_server("serve-echo", "--metrics", 0, *arguments)
    return server, int(server.wait_for_stderr(rf"\AListening on .*\nServing metrics on {HOST} (\d+)\n")[1])


def send_http_request(port, method="GET", path="/metrics", **headers):
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=TIMEOUT_SECONDS)) as client:
        client.request(method, path, headers=headers)
        response = client.getresponse()
        return response.status, response.read()


def wait_for_close(sock):
    with contextlib.suppress(ConnectionError):
        assert receive_bytes(sock) == b""


def test_lists_live_processes_and_removes_stale_sockets(env):
    assert "no other loopcat" in env.expect_error("stats", status=1)
    killed, terminated = env.start_server("serve-echo"), env.start_server("discard")
    hidden = env.start_server("discard", "--no-stats")
    assert get_socket_path(env, terminated).is_socket() and (env.directory / "run").stat().st_mode & 0o777 == 0o700
    unrelated_file = env.write_file("run/1.sock", b"not a socket")
    assert list_pids(env) == {killed.pid, terminated.pid}
    assert "--no-stats" in env.expect_error("stats", hidden.pid, status=1)
    killed.kill()
    killed.wait()
    assert list_pids(env) == {terminated.pid}
    terminated.terminate()
    terminated.expect_exit()
    assert list((env.directory / "run").iterdir()) == [unrelated_file]


def test_client_socket_is_created_after_one_second(env):
    client, _ = env.start_client("connect", stdin=PIPE)
    path = get_socket_path(env, client)
    wait_until(path.exists)
    stats = json.loads(env.run("stats", "--json"))
    assert (stats["command"], stats["connections_open"]) == ("connect", 1)
    assert stats["uptime_seconds"] - stats["interval_seconds"] >= 1


def test_stopped_process_does_not_hide_others(env):
    stopped, running = env.start_server("discard"), env.start_server("discard")
    stopped.send_signal(signal.SIGSTOP)
    os.waitpid(stopped.pid, os.WUNTRACED)
    single_query, global_query = env.start("stats", stopped.pid), env.start("stats", "--json")
    assert single_query.expect_exit(1) == b""
    assert json.loads(global_query.expect_exit())["pid"] == running.pid
    for query in (single_query, global_query):
        assert re.fullmatch(f"loopcat: process {stopped.pid} is not responding.*\n", query.read_stderr())


def test_default_directory_is_under_xdg_runtime_dir(env):
    variables = {"LOOPCAT_RUNTIME_DIR": "", "XDG_RUNTIME_DIR": str(env.directory)}
    server = env.start_server("discard", variables=variables)
    assert (env.directory / "loopcat" / f"{server.pid}.sock").is_socket()
    assert list_pids(env, variables=variables) == {server.pid}


@pytest.mark.parametrize("fault", ["has mode 0710", "symbolic link", "owned by UID", "bytes; expected at most 94"])
def test_invalid_directory_is_not_used_and_server_still_runs(env, fault):
    directory = configured_path = env.directory / ("x" * 100 if "bytes" in fault else "invalid")
    directory.mkdir(0o700)
    if fault == "has mode 0710":
        directory.chmod(0o710)
    elif fault == "symbolic link":
        configured_path = env.directory / "link"
        configured_path.symlink_to(directory)
    elif fault == "owned by UID":
        try:
            os.chown(directory, os.getuid() + 1, -1)
        except OSError:
            pytest.skip("chown requires root")
    variables = {"LOOPCAT_RUNTIME_DIR": f"{configured_path}/"}
    server = env.start_server("serve-echo", variables=variables)
    assert env.run("connect", HOST, server.port, stdin=b"works") == b"works"
    assert not list(directory.iterdir()) and server.read_stderr().count("\n") == 1
    assert fault in env.expect_error("stats", status=1, variables=variables)


@pytest.mark.skipif(os.geteuid() != 0, reason="switching users requires root")
def test_other_user_is_rejected_despite_socket_permissions(env):
    server = env.start_server("serve-echo")
    path = get_socket_path(env, server)
    path.chmod(0o777)
    # An O_PATH descriptor reaches the socket without search permission on its parent directories.
    fd = os.open(path, os.O_PATH)
    env.callback(os.close, fd)

    def query_as_user(user):
        arguments = ["socat", "-t30", "-", f"UNIX-CONNECT:/proc/self/fd/{fd}"]
        client = env.spawn(*arguments, stdin=PIPE, user=user, pass_fds=[fd], cwd="/")
        output = client.communicate(b"sample\n", timeout=TIMEOUT_SECONDS)[0]
        assert "connect(" not in client.read_stderr()
        return output

    assert json.loads(query_as_user(0))["pid"] == server.pid
    assert query_as_user(65534) == b""


def test_promtool_accepts_both_expositions(env):
    server, port = start_metrics_server(env, "--threads", 2)
    env.start_server("discard")
    env.run("connect", HOST, server.port, stdin=b"12345")
    status, scraped = send_http_request(port)
    assert status == 200
    for text in (scraped, env.run("stats", "--prometheus")):
        env.spawn("promtool", "check", "metrics", stdin=PIPE).expect_exit(stdin=text)
        assert f'loopcat_bytes_in_total{{pid="{server.pid}",command="serve-echo",loop="worker-1"}} 5\n'.encode() in text


def test_only_get_metrics_is_served(env):
    _, port = start_metrics_server(env, "--no-stats")
    assert send_http_request(port, path="/metrics?x=1", Authorization="x" * 8000)[0] == 200
    assert send_http_request(port, path="/")[0] == 404
    assert send_http_request(port, method="POST")[0] == 405
    assert send_http_request(port, Cookie="x" * 17000)[0] == 431
    assert not (env.directory / "run").exists()


def test_metrics_port_in_use_exits_with_status_1(env):
    port = env.create_listener().getsockname()[1]
    message = env.expect_error("discard", "--metrics", port, HOST, 0, status=1)
    assert f"--metrics: cannot listen on {HOST} {port}" in message
    assert not list((env.directory / "run").iterdir())


def test_invalid_and_idle_clients_are_closed(env):
    server, port = start_metrics_server(env)
    idle_sockets = [env.connect(port), connect_stats_socket(env, server)]
    idle_sockets[0].sendall(b"GET /metrics HTTP/1.1\r\n")
    for seed in range(20):
        for sock in (env.connect(port), connect_stats_socket(env, server)):
            with contextlib.suppress(ConnectionError):
                sock.sendall(make_random_bytes(MIB, seed))
                assert receive_bytes(sock)[:10] in (b"", b"HTTP/1.1 4")
    assert send_http_request(port)[0] == 200
    for sock in idle_sockets:
        wait_for_close(sock)
    assert json.loads(env.run("stats", "--json"))["connections_total"] == 0


def test_client_that_never_reads_is_closed(env):
    server, port = start_metrics_server(env, "--threads", 16)
    idle_descriptor_count = server.count_descriptors()
    client = env.enter_context(socket.socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    client.connect((HOST, port))
    client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
    wait_until(lambda: server.count_descriptors() > idle_descriptor_count, "the response to block")
    assert list_pids(env) == {server.pid}
    wait_until(lambda: server.count_descriptors() == idle_descriptor_count, "the connection to close")
