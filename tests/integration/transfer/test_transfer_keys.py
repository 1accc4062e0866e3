"""The pre-shared key, and clients that are not the sender."""
import contextlib
import re
import socket
import ssl

import pytest
from fault_proxy import FaultProxy
from harness import HOST, PIPE, receive_bytes, reset_connection
from hosts import Host
from transfers import (
    DATA,
    KEY,
    OTHER_KEY,
    RETRY_SECONDS,
    assert_committed,
    expect_failure,
    finish_pipe_transfer,
    read_file,
    send_file,
    start_pipe_sender,
    start_receiver,
    start_sender,
)

KEY_LINE = r"(?m)^\s*(LOOPCAT_PSK=((?:[0-9a-f]{2}){16,64}) loopcat send (\S+) (\d+))$"


def test_generated_key_line_is_the_senders_command(env):
    del env.variables["LOOPCAT_PSK"]
    receiver, other_receiver = start_receiver(env, "-o", "out"), start_receiver(env)
    line, key, host, port = receiver.wait_for_stderr(KEY_LINE).groups()
    assert (host, int(port)) == (HOST, receiver.port)
    assert other_receiver.wait_for_stderr(KEY_LINE)[2] != key
    env.spawn_shell(f'loopcat() {{ "$LOOPCAT" "$@"; }}; {line}', stdin=env.open_input(DATA)).expect_exit()
    assert receiver.expect_exit() == b""
    assert_committed(env, DATA)


@pytest.mark.parametrize("address", [[], ["0.0.0.0"], ["::"]], ids=str)
def test_generated_key_line_has_host_name_for_wildcard_address(env, address):
    del env.variables["LOOPCAT_PSK"]
    receiver = Host(env).start("receive", *address, 7000)
    assert receiver.wait_for_stderr(KEY_LINE).groups()[2:] == (socket.gethostname(), "7000")


def test_given_key_is_not_printed(env):
    receiver = start_receiver(env, "-v", "-o", "out")
    sender = send_file(env, receiver, "-v")
    assert KEY not in sender.read_stderr() + receiver.read_stderr()


@pytest.mark.parametrize("key", [KEY, "ab" * 17, "cd" * 64], ids=len)
def test_key_ignores_case_and_surrounding_whitespace(env, key):
    env.variables["LOOPCAT_PSK"] = f" \t{key}\n"
    key_file = env.write_file("key", f"\n {key.upper()}\r\n".encode())
    send_file(env, start_receiver(env, "-o", "out"), "--psk-file", key_file, data=b"data")
    assert_committed(env, b"data")


def test_key_file_takes_precedence_over_variable(env):
    receiver = start_receiver(env, "--psk-file", env.write_file("key", OTHER_KEY.encode()), "-o", "out")
    expect_failure(start_sender(env, receiver.port), 1, "key")
    send_file(env, receiver, "--psk-file", "key", data=b"data")


@pytest.mark.parametrize("command", ["send", "receive"])
@pytest.mark.parametrize("key", ["a" * 30, "a" * 33, "a" * 130, "g" * 32, f"{KEY} {KEY}"], ids=len)
def test_invalid_key_is_status_2_and_not_printed(env, command, key):
    line = env.expect_error(command, HOST, env.reserve_closed_port(), status=2, variables={"LOOPCAT_PSK": key})
    assert "LOOPCAT_PSK" in line and key not in line


@pytest.mark.parametrize("command", ["send", "receive"])
def test_key_on_command_line_is_status_2_and_not_printed(env, command):
    assert KEY not in env.expect_error(command, f"--psk={KEY}", HOST, env.reserve_closed_port(), status=2)


def test_sender_without_key_is_status_2(env):
    del env.variables["LOOPCAT_PSK"]
    assert "LOOPCAT_PSK" in env.expect_error("send", HOST, env.reserve_closed_port(), status=2)


@pytest.mark.parametrize("uses_key_file", [False, True])
def test_commands_do_not_inherit_key(env, uses_key_file):
    arguments = ["--psk-file", env.write_file("secret", KEY.encode())] if uses_key_file else []
    receiver = start_receiver(env, *arguments, "--exec", "{ env; ls -l /proc/$$/fd; } > receiver-state; cat > out")
    start_sender(env, receiver.port, *arguments, "--exec", "env; ls -l /proc/$$/fd").expect_exit()
    receiver.expect_exit()
    for name in "receiver-state", "out":
        state = read_file(env, name).decode()
        assert "LOOPCAT_RUNTIME_DIR=" in state
        assert not [text for text in ("LOOPCAT_PSK", KEY, f"{env.directory}/secret") if text in state]


def test_wrong_key_is_status_1_and_starts_no_command(env):
    receiver = start_receiver(env, "--exec", "touch receiver-started; cat > out")
    sender = start_sender(env, receiver.port, "--exec", "touch sender-started", variables={"LOOPCAT_PSK": OTHER_KEY})
    expect_failure(sender, 1, "key")
    assert not list(env.directory.glob("*-started"))
    send_file(env, receiver)
    assert_committed(env, DATA)
    assert (env.directory / "receiver-started").exists()


def test_sender_rejects_server_with_trusted_certificate(env, pki):
    server = env.start_server("listen", "-k", *pki.get_identity_options())
    variables = {"SSL_CERT_FILE": str(pki.ca_path)}
    sender = start_sender(env, server.port, "--retry", RETRY_SECONDS, "--exec", "touch started", variables=variables)
    expect_failure(sender, 1, "key")
    server.terminate()
    assert server.expect_exit() == b""
    assert not (env.directory / "started").exists()


def test_receiver_rejects_client_with_certificate(env, pki):
    receiver = start_receiver(env, "-o", "out", variables={"SSL_CERT_FILE": str(pki.ca_path)})
    context = pki.create_client_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.load_cert_chain(pki.get_cert_path("client"), pki.get_key_path("client"))
    with pytest.raises((ssl.SSLError, ConnectionResetError)):
        context.wrap_socket(env.connect(receiver.port))
    send_file(env, receiver)


def test_receiver_requires_tls_1_3_with_ecdhe(env):
    receiver = start_receiver(env)
    client = ["openssl", "s_client", "-connect", f"{HOST}:{receiver.port}", "-psk", KEY, "-psk_identity", "loopcat"]
    env.spawn(*client, "-tls1_2").expect_exit(1)
    output = env.spawn(*client, "-allow_no_dhe_kex").expect_exit().decode(errors="replace")
    assert "TLSv1.3" in output and re.search(r"Temp Key: (X25519|ECDH)|group: X25519", output), output


def test_data_is_encrypted(env):
    receiver = start_receiver(env, "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    send_file(env, receiver, "--compress", "never", data=b"plain text " * 1000, port=proxy.port)
    assert proxy.count_client_bytes() > 11_000
    assert not any(b"plain text" in connection.client_data for connection in proxy.connections)


def connect_other_clients(env, port):
    env.connect(port).close()
    reset_connection(env.connect(port))
    for data in b"GET / HTTP/1.1\r\n\r\n", b"SSH-2.0-OpenSSH\r\n", b"loopcat-send\0\0\0\1", b"\x16\3\1\2", DATA[:9999]:
        sock = env.connect(port)
        with contextlib.suppress(OSError):
            sock.sendall(data)
            sock.shutdown(socket.SHUT_WR)
            receive_bytes(sock)
    expect_failure(start_sender(env, port, variables={"LOOPCAT_PSK": OTHER_KEY}), 1, "key")


def test_other_clients_do_not_end_receiver_before_or_during_transfer(env):
    receiver = start_receiver(env, "-o", "out")
    connect_other_clients(env, receiver.port)
    sender = start_pipe_sender(env, receiver.port)
    connect_other_clients(env, receiver.port)
    finish_pipe_transfer(env, sender, receiver)


def test_idle_connections_neither_exclude_sender_nor_delay_exit(env):
    receiver = start_receiver(env, "-o", "out")
    for _ in range(300):
        env.connect(receiver.port)
    sender = start_pipe_sender(env, receiver.port)
    for _ in range(300):
        env.connect(receiver.port)
    finish_pipe_transfer(env, sender, receiver)


def test_sender_exits_with_status_1_if_peer_is_not_a_receiver(env):
    server = env.start_server("serve-echo", "--psk")
    expect_failure(start_sender(env, server.port, stdin=PIPE), 1, "not a loopcat receiver")
