"""Benchmark results and the ratios derived from them.

The field names are the JSON keys of `bench/run --json`, so renaming one breaks saved result files.
"""
import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Profile:
    # The fraction of loopcat's CPU time spent in its binary, including statically linked libraries.
    own_share: float
    # System calls per operation.
    calls_per_operation: float


@dataclass
class RoundResults:
    """One tool's measurements, with one list element per round."""

    values: list[float] = field(default_factory=list)
    # CPU seconds per operation.
    cpus: list[float] = field(default_factory=list)

    @property
    def median_value(self) -> float:
        return statistics.median(self.values)

    @property
    def median_cpu_seconds(self) -> float:
        return statistics.median(self.cpus)


@dataclass
class CaseResult:
    name: str
    summary: str
    unit: str
    size: int
    # Both are keyed by tool name. A tool that failed in any round is in `failures` and not in `rounds`.
    rounds: dict[str, RoundResults]
    failures: dict[str, str] = field(default_factory=dict)
    profile: Profile | None = None

    def get_peers(self) -> list[str]:
        return [tool for tool in self.rounds if tool != "loopcat"]

    def is_comparable(self) -> bool:
        return "loopcat" in self.rounds and bool(self.get_peers())

    def _get_score(self, tool: str) -> float:
        """Returns the median, inverted for latencies so that higher is always better."""
        value = self.rounds[tool].median_value
        return 1 / value if self.unit == "s" else value

    def get_best_peer(self) -> str:
        return max(self.get_peers(), key=self._get_score)

    def get_speed_ratio(self) -> float:
        """Returns more than 1 if loopcat is faster than every peer."""
        return self._get_score("loopcat") / self._get_score(self.get_best_peer())

    def get_cpu_ratio(self) -> float:
        """Returns more than 1 if loopcat uses less CPU time per operation than every peer."""
        min_peer_cpu_seconds = min(self.rounds[tool].median_cpu_seconds for tool in self.get_peers())
        return min_peer_cpu_seconds / self.rounds["loopcat"].median_cpu_seconds


@dataclass
class RunResult:
    command: str
    version: str
    machine: str
    results: list[CaseResult] = field(default_factory=list)

    def save_json(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load_json(path: Path) -> "RunResult":
        saved = json.loads(path.read_text())
        for result in saved["results"]:
            result["rounds"] = {tool: RoundResults(**rounds) for tool, rounds in result["rounds"].items()}
            result["profile"] = result["profile"] and Profile(**result["profile"])
        return RunResult(**saved | {"results": [CaseResult(**result) for result in saved["results"]]})
