"""The checked-in man pages pass lint, and the examples in them and in --help run successfully."""
import re
import subprocess

import pytest
from harness import LOOPCAT, PROJECT_DIRECTORY
from help_parser import get_help_text, list_commands, list_option_names

MAN_DIRECTORY = PROJECT_DIRECTORY / "man"
SERVER_COMMAND_PATTERN = re.compile(
    r"loopcat (listen|serve-echo|discard|relay|receive .*127\.0\.0\.1|(chat|nc)( [^|]*)? -\w*l\w*)\b"
)
LISTEN_ADDRESS_PATTERN = re.compile(r"(?<=[ :])700\d\b|(?<= -U )[^-\s]\S*")
REMOTE_HOST_PATTERN = re.compile(r"example\.\w+|\b(?!127\.)\d+\.\d+\.\d+\.\d+|2001:db8")
SCRIPT_PRELUDE = """
set -eo pipefail
ip link set lo up
trap 'status=$?; trap "" TERM; kill 0; wait; exit $status' EXIT
await() { until ss -Hlntux | grep -F -- "$1" >/dev/null; do kill -0 $!; sleep 0.01; done; }
"""
UNSHARE_COMMAND = ["unshare", "--map-root-user", "--net"]


def list_examples():
    for text in [get_help_text(), *map(get_help_text, list_commands())]:
        for block in text.split("\nExamples:\n")[1].split("\n\n"):
            yield [line[2:] for line in block.splitlines() if not line.startswith("  #")]


def runs_on_loopback(lines):
    servers = [line for line in lines if SERVER_COMMAND_PATTERN.search(line)]
    return (
        servers
        and all(map(LISTEN_ADDRESS_PATTERN.search, servers))
        and not REMOTE_HOST_PATTERN.search("\n".join(lines))
    )


def build_script(lines):
    """Returns a bash script that runs `lines`, starting each server in the background and waiting until it listens."""
    script = SCRIPT_PRELUDE
    for line in lines:
        if SERVER_COMMAND_PATTERN.search(line):
            line = f"{line.removesuffix('&')} &\nawait '{LISTEN_ADDRESS_PATTERN.search(line)[0].removeprefix('./')}'"
        elif line.startswith("loopcat stats"):
            script += 'await "$LOOPCAT_RUNTIME_DIR"\n'
        script += line + "\n"
    return script


def render_page(env, page):
    return re.sub(".\b", "", env.spawn("mandoc", "-T", "ascii", "-O", "width=1000", page).expect_exit().decode())


@pytest.mark.parametrize("page", sorted(MAN_DIRECTORY.glob("*.1")), ids=lambda page: page.name)
def test_page_passes_lint_and_has_examples(env, page):
    assert page.name.startswith("loopcat")
    assert env.spawn("mandoc", "-T", "lint", "-W", "warning", page).communicate()[0] == b""
    assert re.search(r"\nEXAMPLES\n.*\n\n( +export .*\n)? +.*(loopcat|nc) ", render_page(env, page))


def test_overview_has_common_sections(env):
    headings = set(re.findall(r"(?m)^[A-Z][A-Z ]+$", render_page(env, MAN_DIRECTORY / "loopcat.1")))
    assert {"COMMANDS", "ADDRESSES", "HOW A STREAM ENDS", "EXIT STATUS", "ENVIRONMENT", "FILES"} <= headings


def test_page_renders_options_and_examples_literally(env):
    page = render_page(env, MAN_DIRECTORY / "loopcat-serve-echo.1")
    assert "-v, --verbose" in page and "--drain TIME" in page
    assert "echo hello | loopcat connect 127.0.0.1 7000\n" in page


def test_examples_use_only_existing_options():
    used = set()
    for lines in list_examples():
        text = re.sub(r"'[^']*'|\"[^\"]*\"", "", "\n".join(lines).replace("\\\n", ""))
        for command, arguments in re.findall(r"\bloopcat ([a-z-]+)([^|&;)\n]*)", text):
            for argument in re.findall(r" (--[a-z-]+|-[A-Za-z]+)", arguments.split(" -- ")[0]):
                used |= {
                    (command, name)
                    for name in ([argument] if argument[1] == "-" else ["-" + letter for letter in argument[1:]])
                }
    assert used
    assert {(command, name) for command, name in used if name not in list_option_names(command)} == set()


@pytest.mark.parametrize("lines", list(filter(runs_on_loopback, list_examples())), ids=lambda lines: lines[0])
def test_example_succeeds(env, lines):
    if subprocess.run([*UNSHARE_COMMAND, "true"]).returncode:
        pytest.skip("the examples need a network namespace, for their fixed ports")
    (env.directory / "bin").mkdir()
    (env.directory / "bin/loopcat").symlink_to(LOOPCAT)
    for name in re.findall(r"(?:< |loopcat send \S+ \d+ )([\w.-]+)", "\n".join(lines)):
        env.write_file(name, b"one\ntwo\n")
    env.spawn(
        *UNSHARE_COMMAND,
        "bash",
        "-c",
        build_script(lines),
        variables={"PATH": f"{env.directory}/bin:{env.variables['PATH']}"},
    ).expect_exit()
