import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

pytest_plugins = ["tests.servers.kafka"]


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=6, help="how often the kill test sends SIGKILL")
