"""Unix sockets: the socket file's lifecycle, abstract names, and datagrams."""
import os
import signal
import socket

import pytest
from harness import MIB, PIPE, TIMEOUT_SECONDS, assert_same, make_random_bytes, receive_bytes
from streams import is_running_after, read_exactly, wait_until_cpu_idle, write_stdin


def create_unix_socket(env, kind=socket.SOCK_STREAM, name=None):
    sock = env.enter_context(socket.socket(socket.AF_UNIX, kind))
    sock.settimeout(TIMEOUT_SECONDS)
    if name:
        sock.bind(str(env.directory / name))
    return sock


def start_unix_server(env, *arguments, **options):
    return env.start(*arguments, "-v", "-U", "s", **options).wait_until_listening()


@pytest.mark.parametrize("arguments", [[], ["-u"]], ids=["stream", "datagram"])
def test_stale_socket_is_replaced(env, arguments):
    killed = start_unix_server(env, "serve-echo", *arguments)
    killed.kill()
    killed.wait()
    assert "refused" in env.expect_error("connect", *arguments, "-U", "s", status=1)
    start_unix_server(env, "serve-echo", *arguments)
    env.run("connect", "-z", "-w30", *arguments, "-U", "s")


@pytest.mark.parametrize("setup_command", ["echo keep > s", "mkdir s", "mkfifo s", "ln -s stale s", "ln -s nowhere s"])
def test_non_socket_file_is_not_replaced(env, setup_command):
    create_unix_socket(env, name="stale").close()
    env.spawn_shell(setup_command).expect_exit()
    before = os.lstat(env.directory / "s")
    assert "not a socket" in env.expect_error("listen", "-U", "s", status=1)
    assert os.lstat(env.directory / "s").st_ctime_ns == before.st_ctime_ns


@pytest.mark.parametrize("first_options", [[], ["-u", "-W1"]], ids=["stream", "datagram"])
def test_live_socket_is_not_replaced_or_consumed(env, first_options):
    listener = start_unix_server(env, "listen", *first_options)
    for second_options in ([], ["-u"]):
        assert "in use" in env.expect_error("listen", *second_options, "-U", "s", status=1)
    env.run("connect", *first_options[:1], "-q0", "-U", "s", stdin=b"the peer")
    assert listener.expect_exit() == b"the peer"
    assert not (env.directory / "s").exists()


@pytest.mark.parametrize("command", ["listen", "listen -k", "listen -u", "serve-echo", "discard -u", "chat -l"])
@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGHUP], ids=lambda stop_signal: stop_signal.name)
def test_socket_file_is_removed_at_exit(env, command, stop_signal):
    server = start_unix_server(env, *command.split(), preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    server.send_signal(stop_signal)
    server.wait(TIMEOUT_SECONDS)
    assert not (env.directory / "s").exists()


def test_socket_file_of_successor_is_not_removed(env):
    old = start_unix_server(env, "serve-echo")
    (env.directory / "s").unlink()
    start_unix_server(env, "serve-echo")
    old.terminate()
    old.expect_exit()
    assert env.run("connect", "-U", "s", stdin=b"hi") == b"hi"


def test_name_length_limit_is_107_bytes(env):
    for name in ("p" * 107, "@" + str(env.directory).ljust(107, "p")):
        env.start("serve-echo", "-U", name).wait_until_listening()
        assert env.run("connect", "-U", name, stdin=b"hi") == b"hi"
        for command in ("connect", "listen"):
            assert "too long" in env.expect_error(command, "-U", name + "p", status=2)


def test_abstract_name_interoperates_with_socat(env):
    env.start("serve-echo", "-U", f"@{env.directory}").wait_until_listening()
    output = env.spawn("socat", "-t30", "-", f"ABSTRACT-CONNECT:{env.directory}", stdin=PIPE).expect_exit(stdin=b"hi")
    assert output == b"hi"
    assert not list(env.directory.glob("@*"))


def test_errors_include_path_and_hint(env):
    assert "s: No such file" in env.expect_error("connect", "-U", "s", status=1)
    assert "no/s: No such file" in env.expect_error("listen", "-U", "no/s", status=1)
    assert "-U" in env.expect_error("connect", "./s", status=2)
    start_unix_server(env, "discard", "-u")
    assert "needs -u" in env.expect_error("connect", "-U", "s", status=1)


def test_connect_waits_on_full_backlog(env):
    listener = create_unix_socket(env, name="s")
    listener.listen(0)
    create_unix_socket(env).connect(listener.getsockname())
    process = env.start("connect", "-U", "s", stdin=env.open_input(b"next"))
    assert is_running_after(process)
    env.accept(listener)
    with env.accept(listener) as peer:
        assert receive_bytes(peer) == b"next"
    process.expect_exit()


def test_peer_close_with_unread_data_exits_with_status_3(env):
    listener = create_unix_socket(env, name="s")
    listener.listen()
    process = env.start("connect", "-U", "s", stdin=env.open_input(b"never read"))
    with env.accept(listener) as peer:
        peer.recv(1, socket.MSG_PEEK)
        peer.sendall(b"bye")
    assert process.expect_exit(3) == b"bye"


@pytest.mark.parametrize("client", ["nc -N -U s", "ncat -U s", "socat -t30 - UNIX-CONNECT:s"])
def test_third_party_client_sends_file(env, client):
    listener = start_unix_server(env, "listen")
    env.spawn(*client.split(), stdin=env.open_input(make_random_bytes(MIB)))
    assert_same(listener.expect_exit(), make_random_bytes(MIB))


def test_echo_preserves_large_datagrams(env):
    start_unix_server(env, "serve-echo", "-u")
    client = create_unix_socket(env, socket.SOCK_DGRAM, "client")
    client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MIB)
    for size in (0, 1, 65536, 300_000):
        client.sendto(make_random_bytes(size), str(env.directory / "s"))
        assert_same(client.recv(MIB), make_random_bytes(size))


def test_echo_skips_unreachable_senders(env):
    start_unix_server(env, "serve-echo", "-u")
    unnamed, stalled, healthy = (
        create_unix_socket(env, socket.SOCK_DGRAM, name) for name in (None, "stalled", "healthy")
    )
    for sender in [unnamed] + [stalled] * 600 + [healthy]:
        sender.sendto(b"hi", str(env.directory / "s"))
    assert healthy.recv(100) == b"hi"


@pytest.mark.parametrize("command", ["connect", "listen"])
def test_slow_peer_loses_no_datagrams(env, command):
    lines = [b"%d\n" % index for index in range(1500)]
    peer, stdin = create_unix_socket(env, socket.SOCK_DGRAM, "peer"), env.open_file(
        env.write_file("in", b"".join(lines))
    )
    if command == "listen":
        process = start_unix_server(env, "listen", "-u", "--lines", "-q0", stdin=stdin)
        peer.sendto(b"", str(env.directory / "s"))
    else:
        process = env.start("connect", "-u", "--lines", "-q0", "-U", "peer", stdin=stdin)
    peer.recv(1, socket.MSG_PEEK)
    assert wait_until_cpu_idle(process) and process.poll() is None
    assert [peer.recv(100) for _ in lines] == lines
    process.expect_exit()


def test_reply_to_unnamed_sender_exits_with_status_3(env):
    process = start_unix_server(env, "listen", "-u", "-q0", stdin=PIPE)
    create_unix_socket(env, socket.SOCK_DGRAM).sendto(b"log", str(env.directory / "s"))
    assert read_exactly(process.stdout.fileno(), 3) == b"log"
    write_stdin(process, b"answer")
    process.expect_exit(3)
    assert "is unnamed" in process.read_stderr()
