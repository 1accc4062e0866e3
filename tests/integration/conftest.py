import functools
import signal

import pytest
from harness import TIMEOUT_SECONDS, TestEnvironment
from peers import CertificateAuthority
from streams import ROLES, start_with_peer

TEST_TIMEOUT_SECONDS = 3 * TIMEOUT_SECONDS


@pytest.fixture
def env(tmp_path_factory):
    def fail_on_timeout(*_):
        pytest.fail(f"the test took more than {TEST_TIMEOUT_SECONDS} s")

    signal.signal(signal.SIGALRM, fail_on_timeout)
    signal.alarm(TEST_TIMEOUT_SECONDS)
    # A short directory name, because a Unix socket path is limited to 107 bytes.
    with TestEnvironment(tmp_path_factory.mktemp("t")) as environment:
        yield environment
        signal.alarm(0)


@pytest.fixture(params=ROLES, ids="-".join)
def start_session(request, env):
    """Returns start_with_peer, parametrized over connect and listen, and over IPv4 and IPv6."""
    return functools.partial(start_with_peer, env, *request.param)


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    return CertificateAuthority(tmp_path_factory.mktemp("pki"))
