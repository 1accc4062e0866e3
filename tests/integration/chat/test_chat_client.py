"""The chat client with stdin and stdout on pipes or files, and chat's options."""
import re
import signal

import pytest
from chat_helpers import ChatMember
from harness import HOST, PIPE, receive_bytes, receive_line, reset_connection, wait_until
from peers import TLS12


@pytest.fixture
def room(env):
    return env.start_server("chat", "-l")


@pytest.fixture
def member_pair(env, room):
    ada, bob = ChatMember(env, room.port, "ada"), ChatMember(env, room.port, "bob")
    ada.wait_for_notice("is now known as bob")
    return ada, bob


def test_client_posts_stdin_and_exits(env, room, member_pair):
    ada, _ = member_pair
    output = env.run("chat", "--nick", "ci", HOST, room.port, stdin=b"passed\r\n/who\nno newline")
    assert [ada.read_message(), ada.read_message(), ada.read_line()] == ["<ci> passed", "<ci> no newline", "* ci left"]
    assert output.endswith(b"* 3 here: ada bob ci\n")


def test_client_posts_lines_with_leading_slash(env, room, member_pair):
    ada, _ = member_pair
    env.run("chat", "--nick", "ci", HOST, room.port, stdin=b"/tmp is full\r\n//who\n/WHO\n" + b"x" * 8192 + b"\r\n/")
    assert [ada.read_message()[5:] for _ in range(4)] == ["/tmp is full", "/who", "x" * 8192, "/"]


@pytest.mark.parametrize(
    "line, reason",
    [
        (b"x" * 8193, "longer than 8 KiB"),
        (b"/msg nobody hi", "Nobody here is called 'nobody'"),
        (b"/msg ada", "Usage"),
        (b"/nick BOB", "The nick BOB is taken"),
        (b"/nick a b", "Invalid nick"),
    ],
    ids=lambda value: value[:12],
)
def test_rejected_line_exits_with_status_3(env, room, member_pair, line, reason):
    ada, _ = member_pair
    client = env.start("chat", "--nick", "ci", HOST, room.port, stdin=PIPE)
    client.expect_exit(3, b"before\n" + line + b"\nafter\n")
    assert re.match(f"loopcat: line 2 of stdin was not posted: .*{reason}", client.read_stderr())
    assert [ada.read_message(), ada.read_message()] == ["<ci> before", "<ci> after"]


def test_line_after_quit_exits_with_status_3(env, room):
    client = env.start("chat", HOST, room.port, stdin=PIPE)
    client.expect_exit(3, b"/quit\n\nlate\n")
    assert "line 3 of stdin was not posted: 'late' follows /quit" in client.read_stderr()
    env.run("chat", HOST, room.port, stdin=b"/quit\n\n")


def test_rejected_nick_option_is_warning(env, room, member_pair):
    ada, _ = member_pair
    client = env.start("chat", "--nick", "bob", HOST, room.port, stdin=PIPE)
    client.expect_exit(0, b"hi\n")
    assert "bob is taken" in client.read_stderr() and ada.read_message() == "<guest3> hi"


@pytest.mark.parametrize("login, nick", [("j.doe", "j_doe"), ("BOB", "guest3")])
def test_default_nick_is_login_name_or_guest(env, room, member_pair, login, nick):
    ada, _ = member_pair
    env.run("chat", f"{HOST}:{room.port}", stdin=b"hi\n", variables={"LOGNAME": login})
    assert ada.read_message() == f"<{nick}> hi"


@pytest.mark.parametrize("arguments, stdin", [((), {}), (("-d",), {"stdin": PIPE})])
def test_client_without_stdin_receives_until_server_closes(env, room, member_pair, arguments, stdin):
    ada, bob = member_pair
    client = env.start("chat", "--nick", "observer", *arguments, HOST, room.port, **stdin)
    ada.wait_for_notice("known as observer")
    ada.send("news\n")
    bob.read_message()
    room.send_signal(signal.SIGTERM)
    client.wait()
    assert client.expect_exit().endswith(b"<ada> news\n* The room is closing\n")


@pytest.mark.parametrize("address", [[HOST], ["-U", "room"]], ids=["tcp", "unix"])
@pytest.mark.parametrize("use_tls", [False, True], ids=["plain", "tls"])
def test_room_works_over_each_transport(env, pki, address, use_tls):
    port = [0] * (address == [HOST])
    server = env.start("chat", "-l", *pki.get_identity_options() * use_tls, *address, *port).wait_until_listening()
    client_arguments = ["chat", *pki.trust_options * use_tls, *address, *[server.port] * len(port)]
    bob = env.start(*client_arguments, "--nick", "bob", stdout=env.open_file("received", "wb"))
    wait_until(lambda: b"known as bob" in (env.directory / "received").read_bytes())
    env.run(*client_arguments, "--nick", "ada", stdin=b"".join(b"%d\n" % index for index in range(20_000)))
    server.terminate()
    server.expect_exit()
    bob.expect_exit()
    received = re.findall(r"(?m)^<ada> (.*)$", (env.directory / "received").read_text())
    assert received == list(map(str, range(20_000)))


def test_client_closes_tls_1_2_at_stdin_eof(env, pki):
    process, sock = env.start_client("chat", "--nick", "ada", *pki.trust_options, stdin=env.open_input(b"hi\n"))
    tls_socket = pki.accept(env, sock, TLS12)
    assert receive_bytes(tls_socket) == b"/nick ada\nhi\n"
    tls_socket.unwrap()
    process.expect_exit()


def test_client_on_pipes_passes_bytes_unchanged_and_reports_reset(env):
    client, server = env.start_client("chat", "--nick", "ci", stdin=PIPE)
    assert receive_line(server) == b"/nick ci\n"
    client.stdin.write(b"a\x1b\n")
    client.stdin.flush()
    assert receive_bytes(server, 3) == b"a\x1b\n"
    server.sendall(b"<b> \x1b\n")
    reset_connection(server)
    client.wait()
    assert client.expect_exit(3) == b"<b> \x1b\n"


@pytest.mark.parametrize(
    "arguments, expected_error",
    [
        ("-l --nick ada 0", "--nick cannot be used with -l"),
        ("-l --threads 2 0", "--threads"),
        ("-l --history 100001 0", "--history"),
        ("--history 5 127.0.0.1 1", "--history requires -l"),
        ("--drain 1 127.0.0.1 1", "--drain requires -l"),
        ("--nick a.b 127.0.0.1 1", "a nick is 1 to 32"),
    ],
)
def test_invalid_options_exit_with_status_2(env, arguments, expected_error):
    assert expected_error in env.expect_error("chat", *arguments.split(), status=2)


def test_refused_connection_exits_with_status_1(env):
    assert "refused" in env.expect_error("chat", HOST, env.reserve_closed_port(), status=1)
