import pytest

from support.api import Api
from support.binary import Culvert

pytest_plugins = ["support.postgres", "support.tables"]


@pytest.fixture
def culvert(tmp_path):
    runner = Culvert(tmp_path)
    yield runner
    runner.close()


@pytest.fixture
def serve():
    """serve(handler) starts an Api that lasts until the test ends."""
    started = []

    def start(handler):
        started.append(Api(handler))
        return started[-1]

    yield start
    for api in started:
        api.close()
