"""Formats measurements for the console and the report."""
from .model import GIB, MIB
from .results import CaseResult, Profile


def format_number(number: float) -> str:
    """Rounds to three significant digits, without an exponent."""
    return f"{float(f'{number:.3g}'):,.0f}" if number >= 100 else f"{number:#.3g}".rstrip(".")


def _scale_to_unit(number: float, base: int, units: list[str]) -> tuple[float, str]:
    while number >= base and len(units) > 1:
        number, units = number / base, units[1:]
    return number, units[0]


def format_duration(seconds: float) -> str:
    number, unit = _scale_to_unit(seconds * 1e9, 1000, ["ns", "µs", "ms", "s"])
    return f"{format_number(number)} {unit}"


def format_byte_count(count: int) -> str:
    return "{:.4g} {}".format(*_scale_to_unit(count, 1024, ["B", "KiB", "MiB", "GiB"]))


def format_value(number: float, unit: str) -> str:
    if unit == "s":
        return format_duration(number)
    if unit == "B/s":
        number, unit = _scale_to_unit(number / MIB, 1024, ["MiB/s", "GiB/s"])
    elif number >= 1e6:
        number, unit = number / 1e6, "M " + unit
    return f"{format_number(number)} {unit}"


def format_cpu_time(seconds: float, unit: str) -> str:
    return f"{format_duration(seconds * GIB)} per GiB" if unit == "B/s" else f"{format_duration(seconds)} each"


def format_syscall_count(profile: Profile, unit: str) -> str:
    count = profile.calls_per_operation
    return f"{format_number(count * MIB)} per MiB" if unit == "B/s" else f"{format_number(count)} each"


def format_result_lines(result: CaseResult, baseline: CaseResult | None) -> list[str]:
    lines = [f"{result.name}: {result.summary}"]
    for tool, rounds in result.rounds.items():
        value = format_value(rounds.median_value, result.unit)
        lines.append(f"  {tool:16}{value:>26}   CPU {format_cpu_time(rounds.median_cpu_seconds, result.unit)}")
    lines += [f"  {tool:16}FAILED: {message}" for tool, message in result.failures.items()]
    if result.is_comparable():
        speed_ratio, cpu_ratio = result.get_speed_ratio(), result.get_cpu_ratio()
        lines.append(f"  => speed {speed_ratio:.2f}x {result.get_best_peer()}, CPU {cpu_ratio:.2f}x")
    if result.profile:
        syscall_count = format_syscall_count(result.profile, result.unit)
        lines.append(f"  => CPU in binary {result.profile.own_share:.1%}, system calls {syscall_count}")
    if baseline and "loopcat" in baseline.rounds.keys() & result.rounds.keys():
        cpu_growth = result.rounds["loopcat"].median_cpu_seconds / baseline.rounds["loopcat"].median_cpu_seconds
        lines.append(f"  => at {result.size / baseline.size:.3g}x the size, {cpu_growth:.2f}x the CPU per operation")
    return lines
