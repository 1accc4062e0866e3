"""Installs and packages the build directory that contains $LOOPCAT."""
import re
from pathlib import Path

import pytest
from harness import HOST, LOOPCAT, PIPE, SANITIZED

BUILD_DIRECTORY = Path(LOOPCAT).parent
pytestmark = pytest.mark.skipif(
    not (BUILD_DIRECTORY / "CPackConfig.cmake").exists(), reason="the binary is not in a build directory"
)


def assert_usable(env, prefix, zsh_directory):
    binary, share = prefix / "bin/loopcat", prefix / "share"
    server = env.spawn(binary, "serve-echo", HOST, 0).wait_until_listening()
    assert env.spawn(binary, "connect", HOST, server.port, stdin=PIPE).expect_exit(stdin=b"hello") == b"hello"

    pages = {page.name.split(".")[0]: page for page in (share / "man/man1").iterdir()}
    assert all(re.fullmatch(r"loopcat[a-z-]*\.1(\.gz)?", page.name) for page in pages.values())
    assert b"half-close" in env.spawn("mandoc", pages["loopcat-connect"]).expect_exit()

    # Each shell loads its completion script by file name.
    bash = ". /usr/share/bash-completion/bash_completion; _completion_loader loopcat; complete -p loopcat"
    zsh = f"fpath+={share}/zsh/{zsh_directory}; autoload compinit; compinit -uD; print $_comps[loopcat]"
    fish = "complete -C 'loopcat serve-e'"
    variables = {"XDG_DATA_DIRS": str(share), "PATH": f"{binary.parent}:{env.variables['PATH']}"}
    for shell, line, expected in (
        ("bash", bash, b"-F _loopcat"),
        ("zsh", zsh, b"_loopcat"),
        ("fish", fish, b"serve-echo"),
    ):
        assert expected in env.spawn(shell, "-c", line, variables=variables).expect_exit()


def build_package(env, generator, pattern):
    if SANITIZED:
        pytest.skip("sanitized builds are not packaged")
    env.spawn(
        "cpack", "--config", BUILD_DIRECTORY / "CPackConfig.cmake", "-G", generator, "-B", env.directory
    ).expect_exit()
    (package_path,) = env.directory.glob(pattern)
    return package_path


def test_install_honours_prefix_and_destdir(env):
    env.spawn(
        "cmake", "--install", BUILD_DIRECTORY, "--prefix", "/opt/x", variables={"DESTDIR": str(env.directory / "stage")}
    ).expect_exit()
    assert_usable(env, env.directory / "stage/opt/x", "site-functions")


def test_deb_declares_dependencies_and_uses_debian_directories(env):
    deb = build_package(env, "DEB", "loopcat_*.deb")
    assert b"libc6 (>= " in env.spawn("dpkg-deb", "--field", deb, "Depends").expect_exit()
    env.spawn("dpkg-deb", "--extract", deb, "root").expect_exit()
    # Depends would resolve to the system's libstdc++ and libgcc, which may be older than the compiler's.
    assert not re.search(rb"libstdc\+\+|libgcc_s", env.spawn("ldd", "root/usr/bin/loopcat").expect_exit())
    assert_usable(env, env.directory / "root/usr", "vendor-completions")


def test_tarball_is_relocatable(env):
    tarball = build_package(env, "TGZ", "loopcat-*.tar.gz")
    env.spawn("tar", "xf", tarball).expect_exit()
    assert_usable(env, env.directory / tarball.name.removesuffix(".tar.gz"), "site-functions")
