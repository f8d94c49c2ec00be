import pytest

from tests.kafka.feeds import CLIENTS


@pytest.fixture(params=CLIENTS)
def client(request):
    return request.param
