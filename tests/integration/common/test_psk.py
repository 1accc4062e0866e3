"""TLS 1.3 with a pre-shared key: --psk, --psk-file and LOOPCAT_PSK."""
import re
import socket

import pytest
from harness import HOST, MIB, PIPE, assert_same, make_random_bytes, receive_bytes, receive_line
from peers import TLS12, for_each_tls_version, start_external_server
from streams import write_stdin

KEY = make_random_bytes(16, seed=1).hex()
OTHER_KEY = make_random_bytes(16, seed=2).hex()
for_each_key_size = pytest.mark.parametrize("key", [make_random_bytes(size).hex() for size in (16, 49, 64)], ids=len)


@pytest.fixture(autouse=True)
def set_key(env):
    env.variables["LOOPCAT_PSK"] = KEY


def make_key_variables(key):
    return {"LOOPCAT_PSK": key}


def make_policy_variables(env, settings):
    text = f"openssl_conf=a\n[a]\nssl_conf=b\n[b]\nsystem_default=c\n[c]\n{settings}\n"
    return {"OPENSSL_CONF": str(env.write_file("policy.cnf", text.encode()))}


def start_s_client(env, port, *arguments):
    return env.spawn("openssl", "s_client", "-quiet", *arguments, f"{HOST}:{port}", stdin=PIPE)


def test_connect_and_listen_transfer_data(env):
    data = make_random_bytes(MIB)
    listener = env.start_server("listen", "--psk")
    client = env.start("connect", "-v", "--psk", HOST, listener.port, stdin=env.open_input(data))
    assert_same(listener.expect_exit(), data)
    client.expect_exit()
    assert "TLSv1.3, cipher TLS_AES_128_GCM_SHA256, pre-shared key" in client.read_stderr()
    assert KEY not in client.read_stderr() + listener.read_stderr()


@pytest.mark.parametrize(
    "server, client",
    [("discard", "connect -z"), ("discard", "wait"), ("serve-echo", "bench --duration 0.1"), ("chat -l", "chat")],
)
def test_other_commands(env, server, client):
    port = env.start_server(*server.split(), "--psk").port
    env.run(*client.split(), "--psk", HOST, port, stdin=b"")


@pytest.mark.parametrize("target_option", [["--target-psk"], ["--target-psk-file", "key"]])
def test_relay_uses_key_on_both_links(env, target_option):
    env.write_file("key", OTHER_KEY.encode())
    target_key = OTHER_KEY if "key" in target_option else KEY
    target = env.start_server("serve-echo", "--psk", variables=make_key_variables(target_key))
    relay = env.start("relay", "--psk", *target_option, f"{HOST}:0", f"{HOST}:{target.port}").wait_until_listening()
    assert env.run("connect", "--psk", HOST, relay.port, stdin=b"hello") == b"hello"


def test_starttls(env):
    client, sock = env.start_client("connect", "-N", "--psk", "--starttls", "pop3", stdin=env.open_input(b"hello"))
    sock.sendall(b"+OK\r\n")
    assert receive_line(sock) == b"STLS\r\n"
    sock.sendall(b"+OK\r\n")
    sock.settimeout(None)
    env.start("connect", HOST, env.start_server("serve-echo", "--psk").port, stdin=sock, stdout=sock)
    assert client.expect_exit() == b"hello"


@for_each_key_size
def test_openssl_s_client(env, key):
    server = env.start_server("serve-echo", "--psk", "-v", variables=make_key_variables(key))
    client = start_s_client(env, server.port, "-psk", key, "-psk_identity", "loopcat")
    write_stdin(client, b"hello\n")
    assert client.stdout.readline() == b"hello\n"
    server.wait_for_stderr("TLS_AES_128_GCM_SHA256")


@for_each_key_size
@pytest.mark.parametrize("groups", ["X25519", "P-384"], ids=["first hello", "hello retry"])
def test_openssl_s_server(env, key, groups):
    arguments = ["-nocert", "-psk", key, "-psk_identity", "loopcat", "-groups", groups, "-rev"]
    server = start_external_server(env, "openssl", "s_server", *arguments, "-accept", HOST + ":{port}")
    client = env.start("connect", "--psk", HOST, server.port, stdin=PIPE, variables=make_key_variables(key))
    write_stdin(client, b"hello\n")
    assert client.stdout.readline() == b"olleh\n"


def test_wrong_key_is_reported_on_both_sides(env):
    server = env.start_server("serve-echo", "--psk", "-v")
    for _ in range(10):
        error = env.expect_error(
            "connect", "--psk", HOST, server.port, variables=make_key_variables(OTHER_KEY), status=1
        )
        assert "different pre-shared key" in error and "LOOPCAT_PSK or --psk-file" in error
    server.wait_for_stderr("different pre-shared key")


@pytest.mark.parametrize(
    "arguments", [[], ["-tls1_2"], ["-psk", KEY, "-psk_identity", "other"]], ids=["no key", "TLS 1.2", "identity"]
)
def test_server_rejects_handshake_without_key(env, arguments):
    listener = env.start_server("listen", "--psk", stdin=env.open_input(b"secret"))
    assert start_s_client(env, listener.port, *arguments).expect_exit(1) == b""
    listener.expect_exit(1)
    assert "pre-shared key" in listener.read_stderr()


@for_each_tls_version
def test_trusted_certificate_does_not_replace_key(env, pki, version):
    variables = {"SSL_CERT_FILE": str(pki.ca_path)}
    client, sock = env.start_client("connect", "--psk", stdin=env.open_input(b"secret"), variables=variables)
    with pytest.raises(OSError):
        pki.accept(env, sock, version)
    client.expect_exit(1)
    assert ("TLS 1.3" if version == TLS12 else "certificate instead of") in client.read_stderr()


def test_eof_in_handshake_is_not_wrong_key(env):
    client, sock = env.start_client("connect", "--psk")
    receive_bytes(sock, 1)
    sock.shutdown(socket.SHUT_WR)
    client.expect_exit(1)
    assert "closed during the TLS handshake; check the port" in client.read_stderr()


def test_trust_store_is_not_loaded(env):
    port = env.start_server("discard", "--psk").port
    env.run("connect", "-z", "--psk", HOST, port, variables={"SSL_CERT_FILE": "missing"})


@pytest.mark.parametrize("policy", ["Ciphersuites=TLS_AES_256_GCM_SHA384", "MaxProtocol=TLSv1.2"])
def test_policy_without_usable_suite_is_reported(env, policy):
    variables = make_policy_variables(env, policy)
    assert "policy" in env.expect_error("discard", "--psk", HOST, 0, variables=variables, status=1)


def test_policy_selects_suite(env):
    variables = make_policy_variables(env, "Ciphersuites=TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256")
    server = env.start_server("discard", "--psk", "-v", variables=variables)
    env.run("connect", "-z", "--psk", HOST, server.port)
    server.wait_for_stderr("CHACHA20")


def test_server_without_key_generates_one(env):
    server = env.start_server("serve-echo", "--psk", variables=make_key_variables(""))
    key = re.match(r"LOOPCAT_PSK=([0-9a-f]{32})\nListening on", server.read_stderr())[1]
    assert env.run("connect", "--psk", HOST, server.port, stdin=b"hi", variables=make_key_variables(key)) == b"hi"
    quiet_server = env.start("listen", "--psk", "--quiet", HOST, 0, variables=make_key_variables(""))
    assert quiet_server.wait_for_stderr(r"LOOPCAT_PSK=(\w+)\n")[1] != key


def test_client_without_key_is_usage_error(env):
    port, variables = env.reserve_closed_port(), make_key_variables("")
    assert "LOOPCAT_PSK" in env.expect_error("connect", "--psk", HOST, port, variables=variables, status=2)
    arguments = ["relay", "--psk", "--target-psk", f"{HOST}:0", f"{HOST}:{port}"]
    assert "--target-psk-file" in env.expect_error(*arguments, variables=variables, status=2)


def test_variable_alone_changes_nothing(env):
    client, sock = env.start_client("connect", "--exec", "echo $LOOPCAT_PSK", variables=make_key_variables("invalid"))
    assert receive_line(sock) == b"invalid\n"


def test_file_overrides_variable_and_may_be_pipe(env):
    env.write_file("key", b"\xef\xbb\xbf\r\n" + OTHER_KEY.upper().encode() + b"\r\n\r\n")
    port = env.start_server("serve-echo", "--psk-file", "key").port
    key_pipe = f"<(printf {OTHER_KEY[:9]}; echo {OTHER_KEY[9:]})"
    assert env.spawn_shell(f"echo hi | $LOOPCAT connect --psk-file {key_pipe} {HOST} {port}").expect_exit() == b"hi\n"


@pytest.mark.parametrize("key, text", [(KEY[:-1], "has 31 hex digits"), (KEY + "g0", "character 33"), (KEY * 5, "160")])
def test_malformed_key_is_usage_error(env, key, text):
    env.write_file("key", key.encode())
    for arguments in (["--psk"], ["--psk-file", "key"]):
        error = env.expect_error("discard", *arguments, HOST, 0, variables=make_key_variables(key), status=2)
        assert text in error and KEY[:8] not in error


@pytest.mark.parametrize("path, status", [("missing", 1), (".", 1), ("/dev/null", 2), ("/dev/zero", 2)])
def test_unusable_file(env, path, status):
    assert f"--psk-file {path}" in env.expect_error("discard", "--psk-file", path, HOST, 0, status=status)


@pytest.mark.parametrize(
    "line, names_sources",
    [
        ("listen -n --psk KEY 0", True),
        ("listen -n --psk=KEY 127.0.0.1 0", True),
        ("listen --psk-file KEY 127.0.0.1 0", True),
        ("listen --psk-file=LOOPCAT_PSK=KEY 127.0.0.1 0", True),
        ("relay --target-psk KEY 0 ./target", True),
        ("listen --psk 127.0.0.1 0 KEY", False),
        ("listen 127.0.0.1 0 LOOPCAT_PSK=KEY", False),
        ("LOOPCAT_PSK=KEY listen 127.0.0.1 0", False),
        ("--psk KEY 127.0.0.1 0", False),
    ],
)
def test_key_on_command_line_is_never_printed(env, line, names_sources):
    error = env.expect_error(*line.replace("KEY", KEY).split(), status=2)
    assert KEY[:8] not in error
    assert not names_sources or ("LOOPCAT_PSK" in error and "psk-file FILE" in error)


@pytest.mark.parametrize("option", [["--psk"], ["--psk-file", "key"]])
def test_children_do_not_inherit_key(env, option):
    env.write_file("key", KEY.encode())
    command = "echo ${LOOPCAT_PSK-unset}"
    port = env.start_server("listen", "-k", *option, "--exec", command).port
    assert env.run("connect", "-d", "--psk", HOST, port) == b"unset\n"
    assert env.run("wait", *option, HOST, port, "--", "sh", "-c", command) == b"unset\n"
