"""Runs scripts/check-layers on small projects."""
import pytest
from harness import PROJECT_DIRECTORY

LAYERS = """
loopcat_add_layer(base SOURCES a.cpp)
loopcat_add_layer(loop SOURCES a.cpp DEPENDS reactor/base LIBRARIES fmt)
loopcat_add_layer(channel SOURCES a.cpp
  DEPENDS reactor/loop)
"""


def start_check(env, path, included_header, layers=LAYERS):
    files = {"reactor/CMakeLists.txt": layers, "commands/CMakeLists.txt": "", "cli/CMakeLists.txt": ""}
    for name, text in (files | {path: f'#include <vector>\n#include "{included_header}"\n'}).items():
        (env.directory / name).parent.mkdir(parents=True, exist_ok=True)
        env.write_file(name, text.encode())
    return env.spawn(PROJECT_DIRECTORY / "scripts/check-layers", env.directory)


@pytest.mark.parametrize("layer", ["base", "loop", "channel"])
def test_include_of_own_layer_or_dependency_passes(env, layer):
    start_check(env, "reactor/channel/a.cpp", f"reactor/{layer}/a.h").expect_exit(0)


@pytest.mark.parametrize(
    "path, included_header, expected_error",
    [
        ("reactor/base/a.h", "reactor/loop/a.h", "reactor/base/a.h:2: includes reactor/loop/a.h"),
        ("reactor/loop/a.cpp", "../channel/a.h", "reactor/loop/a.cpp:2: includes ../channel/a.h"),
        ("reactor/new/a.cpp", "reactor/base/a.h", "reactor/new is not a layer"),
    ],
)
def test_undeclared_dependency_fails(env, path, included_header, expected_error):
    process = start_check(env, path, included_header)
    process.expect_exit(1)
    assert expected_error in process.read_stderr()


def test_dependency_cycle_fails(env):
    layers = LAYERS.replace("base SOURCES a.cpp", "base SOURCES a.cpp DEPENDS reactor/loop")
    process = start_check(env, "reactor/loop/a.cpp", "reactor/base/a.h", layers)
    process.expect_exit(1)
    assert "reactor/base depends on reactor/loop, which is not an earlier layer" in process.read_stderr()
