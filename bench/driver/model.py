"""The base class of benchmark cases, with the configuration and the result of one round."""
import abc
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

BENCH_DIRECTORY = Path(__file__).resolve().parents[1]
BUILD_DIRECTORY = BENCH_DIRECTORY.parent / "build/bench"
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
AVAILABLE_CORES = sorted(os.sched_getaffinity(0))
SERVER_CORES, CLIENT_CORES = AVAILABLE_CORES[:1], AVAILABLE_CORES[-1:]


class RoundError(Exception):
    """A process failed, timed out or delivered incorrect data."""


@dataclass(frozen=True)
class RunConfig:
    """Settings shared by all rounds of a run."""

    binary: Path
    round_seconds: float
    scale: float
    temp_directory: Path
    # A process in the network namespace at the remote end of the veth pair.
    remote_namespace_pid: int

    def scale_size(self, size: int, minimum: int = 1, maximum: int = 1 << 60) -> int:
        return min(max(round(size * self.scale), minimum), maximum)


@dataclass(frozen=True)
class MeasurementWindow:
    """The measured interval, in time.monotonic() seconds."""

    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Sample:
    """The result of one round of one tool."""

    # In Case.unit.
    value: float
    operation_count: int
    cpu_seconds: float
    window: MeasurementWindow


@dataclass(frozen=True, kw_only=True)
class Case(abc.ABC):
    name: str
    # A format string; {size} is replaced with get_size().
    summary: str
    # Lower is better for "s", and higher for every other unit.
    unit: str
    # Shell command templates by tool name. Always includes "loopcat".
    commands: Mapping[str, str]

    @abc.abstractmethod
    def get_size(self, config: RunConfig) -> int:
        """Returns the number of connections, bytes, ports or runs, multiplied by --scale."""

    @abc.abstractmethod
    def run_round(self, tool: str, config: RunConfig) -> Sample:
        """Measures `tool` once. Raises RoundError."""

    def verify_output(self, tool: str, config: RunConfig) -> None:
        """Runs the checks that are too slow for a measured round. Raises RoundError."""

    def has_short_lived_processes(self) -> bool:
        return False
