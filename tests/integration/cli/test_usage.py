"""Invalid and repeated arguments: each error is one line that names the argument."""
import shlex

import pytest
from harness import HOST

USAGE_ERRORS = {
    "conect ::1 1": "connect",
    "connect --no-shutdwn ::1 1": "--no-shutdown",
    "connect -Z ::1 1": "-Z",
    "connect": "address",
    "connect localhost": "localhost",
    "connect ::1 1 2": "'2'",
    "connect ::1 0": "0",
    "connect ::1 65536": "65536",
    "connect ::1 4294967297": "4294967297",
    "connect ::1 80x": "80x",
    "connect ::1 ''": "port",
    "connect ::1 1,2": "-z",
    "connect [::1:1": "[::1",
    "connect -w soon ::1 1": "soon",
    "connect -w -1 ::1 1": "-1",
    "connect -w nan ::1 1": "nan",
    "connect -q 1e400 ::1 1": "1e400",
    "connect -46 ::1 1": "-6",
    "connect -N --no-shutdown ::1 1": "--no-shutdown",
    "connect -k ::1 1": "-k",
    "connect -p 70000 ::1 1": "70000",
    "listen --drain 1 ::1 0": "-k",
    "listen --max-connections 2 ::1 0": "-k",
    "listen -uk --exec date ::1 0": "-k",
    "listen ::1 9-1": "9-1",
    "serve-echo --threads 0 ::1 0": "--threads",
    "serve-echo --io-ratio 101 ::1 0": "--io-ratio",
    "serve-echo --backlog many ::1 0": "many",
    "discard --allow 127.0.0.0/33 ::1 0": "127.0.0.0/33",
    "discard --drain 5x ::1 0": "5x",
}


@pytest.mark.parametrize("line", USAGE_ERRORS)
def test_usage_error_exits_with_status_2_and_names_argument(env, line):
    assert USAGE_ERRORS[line] in env.expect_error(*shlex.split(line), "-n", status=2).split("(see ")[0]


def test_control_characters_in_argument_are_escaped(env):
    assert "\x1b" not in env.expect_error("connect", HOST, "\x1b[2J\nhi", status=2)


@pytest.mark.parametrize(
    "arguments",
    ["--exec ./a --exec ./b", "--exec 1 --exec 2", "-x 127.0.0.1:1 -x 127.0.0.1:2", "--tls --alpn 1 --alpn 2"],
)
def test_repeated_string_option_is_rejected(env, arguments):
    message = env.expect_error("connect", *arguments.split(), HOST, env.reserve_closed_port(), status=2)
    assert "takes one value" in message


def test_repeated_duration_option_uses_last_value(env):
    assert "50 ms" in env.expect_error("listen", "-w", "1h", "-w", ".05", HOST, env.reserve_closed_port(), status=1)
