"""Generates and compares the files that cases send."""
import random
import subprocess
from pathlib import Path

from .model import MIB, RoundError, RunConfig


def get_payload_file(config: RunConfig, size: int, line_ending: bytes = b"") -> Path:
    """Returns a file of `size` random bytes, created on first use.

    With `line_ending`, the file holds `size` bytes of text in which each LF is then replaced with `line_ending`.
    """
    path = config.temp_directory / f"payload-{size}-{line_ending.hex()}"
    if not path.exists():
        # The odd block size ensures that a buffer written at the wrong offset fails the comparison.
        block = _generate_text() if line_ending else random.Random(0).randbytes(16 * MIB + 1)
        _write_repeated(path, block, size, line_ending)
    return path


def get_log_file(config: RunConfig, size: int) -> Path:
    """Returns a file of `size` bytes of a web server's log, created on first use."""
    path = config.temp_directory / f"payload-{size}-log"
    if not path.exists():
        _write_repeated(path, _generate_log(), size)
    return path


def _write_repeated(path: Path, block: bytes, size: int, line_ending: bytes = b"") -> None:
    with path.open("wb") as file:
        for offset in range(0, size, len(block)):
            chunk = block[: size - offset]
            file.write(chunk.replace(b"\n", line_ending) if line_ending else chunk)


def _generate_log() -> bytes:
    """Returns about 18 MiB, which is more than any tool's compression window."""
    rng = random.Random(0)
    return "".join(
        f'{10**7 + index} 198.51.100.{rng.randrange(255)} "GET /api/v1/orders/{rng.randrange(10**5)} HTTP/1.1" '
        f"{rng.choice((200, 200, 200, 304, 404))} {rng.randrange(9000)} "
        f'"client/{rng.randrange(9)}.0 (X11; Linux x86_64)"\n'
        for index in range(190_000)
    ).encode()


def _generate_text() -> bytes:
    rng = random.Random(0)
    return b"".join(rng.randbytes(rng.randint(10, 70)).hex().encode() + b"\n" for _ in range(10_000))


def assert_files_equal(expected: Path, actual: Path) -> None:
    if subprocess.run(["cmp", "--silent", expected, actual]).returncode:
        actual_bytes, expected_bytes = actual.stat().st_size, expected.stat().st_size
        raise RoundError(f"the {actual_bytes} bytes received differ from the {expected_bytes} bytes expected")
