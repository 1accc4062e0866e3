import pytest
from transfers import KEY


@pytest.fixture
def env(env):
    env.variables["LOOPCAT_PSK"] = KEY
    return env
