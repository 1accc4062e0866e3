"""Tab completion in real bash, zsh and fish sessions."""
import contextlib
import os
import pty

import pytest
from harness import LOOPCAT, run_in_thread, wait_until
from help_parser import list_commands, list_option_names

# Each script binds Ctrl-T to append the current command line to the file `lines`.
# The zsh tests share one dump file in the parent of their $HOME, so that compinit scans $fpath only once.
SHELL_INIT_SCRIPTS = {
    "bash": """PS1='ready> '; bind -x '"\\C-t": echo "$READLINE_LINE" >> lines'""",
    "zsh": """PS1='ready> '; autoload compinit; compinit -u -d ~/../zcompdump; bindkey -e
        keep() { print -r -- $BUFFER >> lines }; zle -N keep; bindkey '^T' keep""",
    "fish": "function fish_prompt; echo 'ready> '; end; bind \\ct 'commandline >> lines'",
}


class Shell:
    """An interactive shell on a terminal, with loopcat's completion loaded."""

    def __init__(self, env, name):
        self.lines_path = env.write_file("lines", b"")
        self.screen = b""
        env.write_file("script", env.run("completion", name))
        env.write_file(".zshrc", f"{SHELL_INIT_SCRIPTS[name]}\nsource ./script\n".encode())
        # Without this directory, fish parses every man page at startup.
        (env.directory / ".local/share/fish/generated_completions").mkdir(parents=True)
        (env.directory / "bin").mkdir()
        (env.directory / "bin/loopcat").symlink_to(LOOPCAT)
        arguments = {"bash": ["--rcfile", ".zshrc"], "zsh": ["-d"], "fish": ["-C", "source .zshrc"]}[name]
        self.master, terminal = pty.openpty()
        env.callback(os.close, self.master)
        variables = {
            "TERM": "xterm",
            "COLUMNS": "200",
            "LINES": "200",
            "PATH": f"{env.directory}/bin:{env.variables['PATH']}",
        }
        env.spawn(
            name,
            *arguments,
            "-i",
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
            variables=variables,
            **self.get_session_options(),
        )
        os.close(terminal)
        run_in_thread(self.read_output, os.dup(self.master))
        self.wait_for_text("ready> ")

    @staticmethod
    def get_session_options():
        """Returns Popen options that make stdin the controlling terminal of the new session."""
        return {"preexec_fn": lambda: os.close(os.open(os.ttyname(0), os.O_RDWR))}

    def read_output(self, descriptor):
        with contextlib.suppress(OSError), open(descriptor, "rb", buffering=0) as output:
            while chunk := output.read(4096):
                self.screen += chunk

    def wait_for_text(self, text):
        wait_until(lambda: text.encode() in self.screen, f"{text!r} on the screen")

    def send_keys(self, text):
        os.write(self.master, text.encode())

    def complete_line(self, prefix):
        """Types `prefix` and Tab, and returns the resulting command line."""
        self.lines_path.write_bytes(b"")
        self.send_keys(f"{prefix}\t\x14\x05\x15")
        wait_until(lambda: self.lines_path.read_bytes().endswith(b"\n"), f"the completion of {prefix!r}")
        return self.lines_path.read_text().rstrip(" =\n")


@pytest.fixture(params=SHELL_INIT_SCRIPTS)
def shell(env, request):
    return Shell(env, request.param)


def assert_completes(shell, *cases):
    """Checks each case, in which the braces enclose the text that Tab must insert."""
    expected = [f"loopcat {case}".replace("{", "").replace("}", "") for case in cases]
    assert [shell.complete_line("loopcat " + case.split("{")[0]) for case in cases] == expected


def test_completes_commands_options_and_choices(shell):
    assert_completes(
        shell,
        "serve-e{cho}",
        "help disc{ard}",
        "--vers{ion}",
        "serve-echo --io-r{atio}",
        "listen 7000 --keep-o{pen}",
        "connect --keep-o{}",
        "completion z{sh}",
        "completion zsh z{}",
    )


def test_completes_hosts_and_services(env, shell):
    env.write_file("postgres-notes", b"")
    assert_completes(
        shell,
        "connect localho{st}",
        "connect localhost postg{resql}",
        "connect -w 5 -v localhost postg{resql}",
        "connect --timeout=5 -vq 1 localhost postg{resql}",
        "connect localhost:postg{resql}",
        "connect --source localho{st}",
        "connect --source=localho{st}",
        "connect -w postg{}",
        "listen postg{resql}",
        "connect localhost 80 < postg{res-notes}",
    )


def test_completes_file_arguments(env, shell):
    env.write_file("authority.pem", b"")
    assert_completes(shell, "connect --ca autho{rity.pem}", "connect -U autho{rity.pem}", "connect --starttls sm{tp}")


def test_completes_command_of_wait(shell):
    assert_completes(shell, "wait db:1 db:2 localho{st}", "wait db:1 -- sha512s{um}")


def test_completes_pids_of_running_processes(env, shell):
    assert shell.complete_line("loopcat stats ") == "loopcat stats"
    server = env.start_server("discard")
    assert shell.complete_line("loopcat stats ") == f"loopcat stats {server.pid}"


@pytest.mark.parametrize("name", ["zsh", "fish"])
def test_options_have_descriptions(env, name):
    shell = Shell(env, name)
    shell.send_keys("loopcat discard --ipv\t\t")
    shell.wait_for_text("Use IPv6 only")


def test_completes_every_option_of_every_command(env):
    env.write_file("script", env.run("completion", "/usr/bin/fish"))
    for command in list_commands():
        rows = env.spawn("fish", "-N", "-c", f"source ./script; complete -C 'loopcat {command} -'").expect_exit()
        offered = {row.split("\t")[0] for row in rows.decode().splitlines() if "=" not in row.split("\t")[0]}
        assert offered == set(list_option_names(command))
