import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Tests stay on loopback: the S3 client must not look for a cloud's metadata service.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

pytest_plugins = ["tests.servers.kafka"]


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=6, help="how often the kill test sends SIGKILL")
    parser.addoption("--ray-streams", type=int, default=60, help="streams in the Ray test")
