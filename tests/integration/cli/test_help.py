"""--help, --version, suggestions, and the parsing rules common to all commands."""
import os
import random
import re

import pytest
from harness import HOST, LOOPCAT, PIPE, receive_bytes
from help_parser import get_help_text, list_commands, list_option_names


def test_overview_is_short_and_same_for_every_invocation(env):
    assert {"connect", "listen", "serve-echo", "discard", "completion"} <= set(list_commands())
    assert len(get_help_text().splitlines()) < 40
    for arguments in [], ["-h"], ["help"]:
        assert env.run(*arguments).decode() == get_help_text()
    assert env.run("help", "listen").decode() == get_help_text("listen")


def test_version_format(env):
    assert re.fullmatch(rb"loopcat \d+\.\d+\.\d+\n", env.run("--version"))


@pytest.mark.parametrize("command", list_commands())
def test_help_fits_100_columns_and_ends_with_examples(command):
    lines = get_help_text(command).splitlines()
    assert [line for line in lines if len(line) > 100 or line != line.rstrip()] == []
    headings = [line for line in lines if re.fullmatch(r"\S.{0,40}:", line)]
    assert headings[-1] == "Examples:"
    assert len(headings) == len(set(headings))
    assert len(list_option_names(command)) == len(set(list_option_names(command)))


def test_help_shows_defaults_and_units():
    assert re.search(r"--drain TIME [^()]*\(default: 5 s\)", " ".join(get_help_text("discard").split()))
    assert "TIME is seconds" in get_help_text("discard")


def test_help_takes_precedence_over_usage_errors(env):
    assert env.run("connect", "-w", "soon", "--bogus", "--help").decode() == get_help_text("connect")


def test_help_write_error_exits_with_status_4(env):
    assert "cannot write stdout" in env.expect_error("--help", status=4, stdout=env.open_file("/dev/full", "wb"))


@pytest.mark.parametrize(
    "command_line, expected_hint",
    [
        ("serve-ecko 7000", "did you mean serve-echo?"),
        ("echo 7000", "did you mean serve-echo?"),
        ("CONNECT localhost 80", "did you mean connect?"),
        ("--verison", "did you mean --version?"),
        ("frobnicate", "unknown command 'frobnicate' (see"),
        ("-l 7000", ": loopcat listen 7000\n"),
        ("--listen -k 7000", ": loopcat listen -k 7000\n"),
        ("-lvnp 7000", ": loopcat listen -vn 7000\n"),
        ("-l -p7000", ": loopcat listen 7000\n"),
        ("-slocalhost example.org 80", ": loopcat connect -slocalhost example.org 80\n"),
        ("example.org 80", ": loopcat connect example.org 80\n"),
        ("-zv db 5432", ": loopcat connect -zv db 5432\n"),
        ("[::1]:80", ": loopcat connect '[::1]:80'\n"),
        ("-v listen 7000", ": loopcat listen -v 7000\n"),
        ("discard --treads 2 0", "unknown option --treads; did you mean --threads?"),
        ("discard --treads=2 0", "unknown option --treads; did you mean --threads?"),
        ("discard -verbose 0", "did you mean --verbose?"),
        ("discard -Z 0", "unknown option -Z "),
        ("discard -vZ 0", "unknown option -Z "),
        ("discard -I 5 0", "unknown option -I "),
        ("discard -é 0", "unknown option -é "),
        ("discard --quiet=no 0", "--quiet takes no value"),
        ("discard 0 --drain", "--drain needs a value"),
        ("listen 0 -vw", "--timeout needs a value"),
        ("discard --drain -v 0", "--drain needs a value, but the option -v follows it"),
        ("discard --drain= 0", "--drain: "),
        ("connect -s 127.0.0.1 -s 127.0.0.2 localhost 1", "takes one value, but was given 2"),
        ("completion csh", "unknown shell 'csh'; expected one of bash, zsh, fish"),
        ("completion", "the shell is missing"),
    ],
)
def test_usage_error_is_one_line_with_hint(env, command_line, expected_hint):
    assert expected_hint in env.expect_error(*command_line.split(), status=2)


def test_repeated_numeric_option_uses_last_value(env):
    assert "within 10 ms" in env.expect_error("listen", "-w", "600", "-w10ms", HOST, 0, "--quiet", status=1)


def test_trailing_carriage_return_is_ignored(env):
    for last_argument in "\r", "-v\r":
        listener = env.create_listener()
        client = env.start("connect", HOST, listener.getsockname()[1], last_argument, stdin=PIPE)
        client.stdin.close()
        with env.accept(listener) as peer:
            assert receive_bytes(peer) == b""
        assert client.wait() == 0


def test_random_arguments_produce_one_error_line(env):
    fragments = ["-", "--", "=", "v", "w", "l", "p", "timeout", "allow", "1", "[a,b]", "{}", "\x1b", "é", "\n", "", " "]
    rng = random.Random(5)
    for _ in range(100):
        arguments = ["".join(rng.choices(fragments, k=rng.randint(1, 4))) for _ in range(rng.randint(1, 4))]
        # The leading unknown option -Z prevents any command from running.
        line = env.expect_error(*rng.choice([[], ["listen"]]), "-Z", *arguments, status=2)
        assert "\x1b" not in line


def test_symlink_named_nc_runs_nc_command(env):
    os.symlink(LOOPCAT, env.directory / "nc")
    assert env.spawn("./nc", "-h").expect_exit().decode() == get_help_text("nc")
