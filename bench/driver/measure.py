"""Runs the rounds of one case."""
from collections.abc import Sequence

from .formatting import format_byte_count
from .model import Case, RoundError, RunConfig
from .profile import profile_case
from .results import CaseResult, RoundResults
from .transfer_cases import TransferCase


def measure_case(
    case: Case, config: RunConfig, round_count: int, peers: Sequence[str] | None, with_profile: bool
) -> CaseResult:
    """Interleaves the tools round by round, so that drift in the machine's speed affects them equally."""
    tools = [tool for tool in case.commands if tool == "loopcat" or peers is None or tool in peers]
    size = case.get_size(config)
    summary = case.summary.format(size=format_byte_count(size) if isinstance(case, TransferCase) else f"{size:,}")
    result = CaseResult(case.name, summary, case.unit, size, {tool: RoundResults() for tool in tools})
    for round_index in range(round_count):
        for tool, rounds in list(result.rounds.items()):
            try:
                if round_index == 0:
                    case.verify_output(tool, config)
                sample = case.run_round(tool, config)
                rounds.values.append(sample.value)
                rounds.cpus.append(sample.cpu_seconds / sample.operation_count)
            except RoundError as error:
                result.failures[tool] = str(error)
                del result.rounds[tool]
    if with_profile and "loopcat" in result.rounds:
        try:
            result.profile = profile_case(case, config)
        except RoundError as error:
            result.failures["--profile"] = str(error)
    return result
