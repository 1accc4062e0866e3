"""Starts processes pinned to cores, measures their CPU time and memory, and kills them."""
import contextlib
import os
import resource
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from .model import BENCH_DIRECTORY, BUILD_DIRECTORY, MIB, MeasurementWindow, RoundError, RunConfig

EXIT_TIMEOUT_SECONDS = 180
# Indexes of the fields of /proc/PID/stat that follow comm; see proc_pid_stat(5).
STAT_SESSION, STAT_CUTIME, STAT_CSTIME, STAT_RSS = 3, 13, 14, 21


def format_command(template: str, config: RunConfig, **placeholders: object) -> str:
    """Replaces each placeholder in `template` with its shell-quoted value."""
    defaults = {"bin": config.binary, "bench_directory": BENCH_DIRECTORY, "build_directory": BUILD_DIRECTORY}
    return template.format(**{name: shlex.quote(str(value)) for name, value in (defaults | placeholders).items()})


class ShellProcess:
    """Runs a bash command in a new session. If it is still running, `__exit__` kills its process group."""

    def __init__(
        self, command: str, cores: Sequence[int], command_prefix: Sequence[str] = (), use_pipes: bool = False
    ) -> None:
        self._stderr_file = tempfile.TemporaryFile("w+", errors="replace")
        stdio = subprocess.PIPE if use_pipes else subprocess.DEVNULL
        argv = [*command_prefix, "taskset", "-c", ",".join(map(str, cores)), "bash", "-o", "pipefail", "-c", command]
        self._process = subprocess.Popen(
            argv, stdin=stdio, stdout=stdio, stderr=self._stderr_file, text=True, bufsize=1, start_new_session=True
        )
        self.pid = self._process.pid

    def __enter__(self) -> "ShellProcess":
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_running():
            os.killpg(self.pid, signal.SIGKILL)
        # Closes the files and reaps the process.
        with self._stderr_file, contextlib.suppress(BrokenPipeError), self._process:
            pass

    def is_running(self) -> bool:
        return self._process.poll() is None

    def make_error(self, message: str) -> RoundError:
        """Appends the last line of the process's stderr to `message`."""
        self._stderr_file.seek(0)
        return RoundError(": ".join([message, *self._stderr_file.read().splitlines()[-1:]]))

    def read_fields(self) -> list[str]:
        """Reads one line from the process's stdout and splits it at whitespace."""
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return str(line).split()
        raise self.make_error("unexpected EOF on stdout")

    def write_line(self, line: str = "") -> None:
        assert self._process.stdin
        self._process.stdin.write(line + "\n")

    def wait_for_exit(self, expected_statuses: Sequence[int] = (0,)) -> None:
        # Popen.wait(timeout=...) polls, which would add error to short measurements.
        with _set_exit_timeout():
            status = self._process.wait()
        if status not in expected_statuses:
            raise self.make_error(f"exit status {status}; expected {' or '.join(map(str, expected_statuses))}")

    def _list_session_processes(self) -> Iterator[tuple[Path, list[str]]]:
        """Yields /proc/PID and the stat fields after comm, for each process in the session."""
        for directory in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                fields = (directory / "stat").read_text(errors="replace").rpartition(")")[2].split()
                if int(fields[STAT_SESSION]) == self.pid:
                    yield directory, fields

    def get_cpu_seconds(self) -> float:
        """Returns the CPU time of all threads in the session, including reaped children."""
        total = 0.0
        for directory, fields in self._list_session_processes():
            total += (int(fields[STAT_CUTIME]) + int(fields[STAT_CSTIME])) / os.sysconf("SC_CLK_TCK")
            with contextlib.suppress(OSError):
                total += sum(int(file.read_text().split()[0]) for file in directory.glob("task/*/schedstat")) / 1e9
        return total

    def get_rss_mib(self) -> float:
        page_count = sum(int(fields[STAT_RSS]) for _, fields in self._list_session_processes())
        return page_count * resource.getpagesize() / MIB


@contextlib.contextmanager
def _set_exit_timeout() -> Iterator[None]:
    def raise_timeout(*_: object) -> None:
        raise RoundError(f"process did not exit within {EXIT_TIMEOUT_SECONDS} s")

    signal.signal(signal.SIGALRM, raise_timeout)
    signal.alarm(EXIT_TIMEOUT_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)


class Stopwatch:
    """Measures wall-clock time and the CPU time of reaped children, from construction."""

    def __init__(self) -> None:
        self._start_cpu_seconds, self._start_time = self._get_children_cpu_seconds(), time.monotonic()

    @staticmethod
    def _get_children_cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def get_elapsed(self) -> tuple[MeasurementWindow, float]:
        """Returns the window since construction and the CPU seconds used in it."""
        window = MeasurementWindow(self._start_time, time.monotonic())
        return window, self._get_children_cpu_seconds() - self._start_cpu_seconds
