"""The wait command."""
import socket

import pytest
from harness import HOST, LOOPCAT, PIPE, receive_bytes, run_in_thread, wait_until
from hosts import Host, create_linked_hosts
from streams import is_running_after


def format_target(listener):
    return f"{HOST}:{listener.getsockname()[1]}"


def test_waits_for_every_target_and_closes_normally(env):
    early_listener, late_port = env.create_listener(), env.reserve_closed_port()
    waiter = env.start("wait", "-v", format_target(early_listener), HOST, late_port, "./late.sock")
    waiter.wait_for_stderr(f"{format_target(early_listener)} is up")
    assert receive_bytes(env.accept(early_listener)) == b""
    env.enter_context(socket.create_server((HOST, late_port)))
    waiter.wait_for_stderr(f"{late_port} is up")
    assert is_running_after(waiter)
    env.start("discard", "-U", "late.sock")
    assert waiter.expect_exit() == b""


def test_timeout_error_lists_only_unavailable_targets(env):
    open_target = format_target(env.create_listener())
    first, second = env.reserve_closed_port(), env.reserve_closed_port()
    message = env.expect_error("wait", "-w1", open_target, f"{HOST}:{first},{second}", "--", "touch", "ran", status=1)
    assert f"{HOST}:{first} (Connection refused), {HOST}:{second} (Connection refused)" in message
    assert open_target not in message and not (env.directory / "ran").exists()


def test_execs_command_with_stdin_unread(env):
    command = ["sh", "-c", 'echo $$ "$@"; cat; exit 7', "sh", "-w", "--", "--help"]
    waiter = env.start("wait", format_target(env.create_listener()), "--", *command, stdin=PIPE)
    assert waiter.expect_exit(7, b"input") == b"%d -w -- --help\ninput" % waiter.pid
    assert waiter.read_stderr() == ""


def test_command_inherits_original_limits_signals_and_descriptors(env):
    prlimit_command = ["prlimit", "--nofile=200:"]
    wait_command = [LOOPCAT, "wait", format_target(env.create_listener()), "--"]
    for command in (
        ["grep", "-hE", "^Sig(Blk|Ign)|open files", "/proc/self/status", "/proc/self/limits"],
        ["ls", "/proc/self/fd"],
    ):
        output = env.spawn(*prlimit_command, *wait_command, *command).expect_exit()
        assert output == env.spawn(*prlimit_command, *command).expect_exit()


def test_exec_failure_follows_shell_status_convention(env):
    open_target = format_target(env.create_listener())
    assert "no-such-program" in env.expect_error("wait", open_target, "--", "no-such-program", status=127)
    assert "Permission denied" in env.expect_error("wait", open_target, "--", env.write_file("text", b""), status=126)


def test_expect_retries_and_matches_fragmented_reply(env):
    listener = env.create_listener()
    waiter = env.start("wait", "--send", r"PING\r\n", "--expect", r"+PONG\r\n", format_target(listener))
    with env.accept(listener) as loading:
        assert receive_bytes(loading, 6) == b"PING\r\n"
        loading.sendall(b"-LOADING\r\n")
    ready = env.accept(listener)
    ready.sendall(b"x" * 100_000 + b"+PO")
    assert is_running_after(waiter)
    ready.sendall(b"NG\r\n")
    waiter.expect_exit()
    assert receive_bytes(ready) == b"PING\r\n"


def test_expect_times_out_on_idle_server(env):
    message = env.expect_error("wait", "-w1", "--expect", "220", format_target(env.create_listener()), status=1)
    assert "expected text" in message


def test_timeout_error_quotes_escaped_reply(env):
    listener = env.create_listener()
    waiter = env.start("wait", "-w2", "--expect", " 200 ", format_target(listener))
    env.accept(listener).sendall(b"HTTP/1.0 503 \x1b[2J\r\nmore")
    waiter.expect_exit(1)
    assert waiter.read_stderr().endswith("the reply began 'HTTP/1.0 503 \\x1b[2J')\n")


def test_closed_waits_for_server_exit(env):
    server = env.start("discard", HOST, port := env.reserve_closed_port()).wait_until_listening()
    waiter = env.start("wait", "--closed", HOST, port)
    assert is_running_after(waiter)
    server.terminate()
    waiter.expect_exit()


def test_unresponsive_port_is_closed_only_on_remote_host(env):
    client_host, server_host = create_linked_hosts(env)
    server_host.add_filter_rule("tcp dport 80 drop")
    full_listener = env.create_listener(backlog=0)
    unresponsive_socket = env.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    unresponsive_socket.bind((HOST, 0))
    local_waiters = [
        env.start("wait", "--closed", "-w4", *arguments)
        for arguments in ([format_target(full_listener)], ["-u", format_target(unresponsive_socket)])
    ]
    client_host.start("wait", "--closed", server_host.address, 80).expect_exit()
    for waiter in local_waiters:
        waiter.expect_exit(1)


@pytest.mark.parametrize("options", [["-s", "192.0.2.9"], ["-x", f"{HOST}:1080"]], ids=str)
def test_local_setup_error_is_not_closed_port(env, options):
    Host(env).start("wait", "--closed", "-w0.5", *options, HOST, 80).expect_exit(1)


def test_permanent_error_fails_immediately(env):
    assert "-n forbids" in env.expect_error("wait", "-w0", "-n", "--closed", "localhost:1", status=1)
    assert "not an IPv4" in env.expect_error("wait", "-w0", "-4", "[::1]:1", status=1)


def test_unresolved_name_is_retried(env):
    host = Host(env)
    host.set_hosts_file("")
    host.start("discard", HOST, 5432).wait_until_listening()
    waiter = host.start("wait", "db:5432")
    assert is_running_after(waiter)
    host.run("echo 127.0.0.1 db >> /etc/hosts")
    waiter.expect_exit()


def test_new_probes_start_while_earlier_ones_are_pending(env):
    host = Host(env)
    host.start("discard", HOST, 80).wait_until_listening()
    # Only the eighth SYN is accepted, and tcp_syn_retries=1 keeps one probe from retransmitting that often.
    host.run("echo 1 > /proc/sys/net/ipv4/tcp_syn_retries")
    host.add_filter_rule("tcp flags == syn numgen inc mod 1000 != 7 drop")
    host.start("wait", "-w5", HOST, 80).expect_exit()


@pytest.mark.parametrize(
    "arguments, hint",
    [
        ([], "target is missing"),
        (["5432"], "HOST:PORT"),
        ([f"{HOST}:1", "--"], "command is missing"),
        ([f"{HOST}:1", "echo", "hi"], "goes after --"),
        (["--send", "x", f"{HOST}:1"], "--expect"),
        (["--closed", "--expect", "x", f"{HOST}:1"], "--closed"),
        ([f"http://{HOST}:1/"], "URL"),
    ],
)
def test_usage_error_includes_hint(env, arguments, hint):
    assert hint in env.expect_error("wait", *arguments, status=2)


@pytest.mark.parametrize(
    "scheme, reply, status",
    [
        ("socks5", r"\5\0\5\5\0\1\0\0\0\0\0\0", 0),
        ("socks5", r"\5\0\5\4\0\1\0\0\0\0\0\0", 1),
        ("socks5", "invalid", 1),
        ("http", r"HTTP/1.1 403 No\r\n\r\n", 1),
        ("http", r"HTTP/1.1 502 No\r\n\r\n", 1),
    ],
)
def test_only_proxy_refusal_reply_is_closed_port(env, scheme, reply, status):
    proxy = env.start_server("listen", "-k", "--exec", f"printf '{reply}'")
    env.run("wait", "-w1", "--closed", "-x", f"{scheme}://{HOST}:{proxy.port}", "db.test:5432", status=status)


def test_unresponsive_proxy_is_not_closed_port(env):
    env.run("wait", "-w4", "--closed", "-x", format_target(env.create_listener(backlog=100)), "db.test:5432", status=1)


@pytest.mark.parametrize("dns", ["unknown name", "no response"])
def test_dns_error_is_not_closed_port(env, dns):
    host = Host(env)
    host.set_hosts_file("") if dns == "unknown name" else host.drop_dns_queries()
    waiter = host.start(
        "wait", "-w", 0.5 if dns == "unknown name" else 4, "--closed", "db.test:1", "--", "touch", "ran"
    )
    waiter.expect_exit(1)
    assert "name resolution" in waiter.read_stderr() and not (env.directory / "ran").exists()


def test_resolver_thread_count_is_bounded(env):
    host = Host(env)
    host.drop_dns_queries()
    waiter = host.start("wait", "--no-stats", *(f"name{index}.test:1,2,3" for index in range(100)))
    wait_until(lambda: waiter.get_status_field("Threads") > 16, "the resolver's threads")
    # The limit includes ThreadSanitizer's background thread.
    assert is_running_after(waiter, 0.5) and waiter.get_status_field("Threads") <= 18


def test_relay_is_ready_only_when_backend_is(env):
    backend_port = env.reserve_closed_port()
    relay = env.start("relay", f"{HOST}:0", f"{HOST}:{backend_port}").wait_until_listening()
    waiter = env.start("wait", f"{HOST}:{relay.port}")
    relay.wait_for_stderr("refused")
    assert is_running_after(waiter)
    env.start("discard", HOST, backend_port)
    waiter.expect_exit()


@pytest.mark.parametrize("greeting, status", [(b"", 1), (b"hello", 0)])
def test_immediate_close_is_ready_only_after_data(env, greeting, status):
    listener = env.create_listener()

    def close_each_connection():
        while True:
            with listener.accept()[0] as connection:
                connection.sendall(greeting)

    run_in_thread(close_each_connection)
    env.run("wait", "-w", "0.5" if status else "0", format_target(listener), status=status)
