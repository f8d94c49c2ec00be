import pytest

from tests.formats.producers import running_registry


@pytest.fixture
def registry():
    with running_registry() as server:
        yield server
