"""One network on a real Ray cluster of two nodes. `--ray-streams N` sets its size."""

import os
import pickle
import signal
import sys
from pathlib import Path

import pytest

from streamd import simulate
from streamd.network.cluster import RayShares
from streamd.network.infer import Inference
from streamd.network.sampled import SampledSearch
from streamd.symbols.build import evidence_of


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # As on a laptop without a cluster, Ray then binds to loopback and seeks no other address.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    # Without this file, the head asks cloud metadata services where it runs, even with reports off.
    (bootstrap := tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    import ray
    from ray.cluster_utils import Cluster

    assert bootstrap == Path("~/ray_bootstrap_config.yaml").expanduser()
    assert ray.util.get_node_ip_address() == "127.0.0.1"
    cluster = Cluster()
    for _ in range(2):
        options = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_dashboard": False}
        cluster.add_node(object_store_memory=2**30, **options)
    yield cluster
    ray.shutdown()
    cluster.shutdown()


def describe(share):
    import ray

    return ray.get_runtime_context().get_node_id(), os.getpid(), len(pickle.dumps(vars(share)))


@pytest.mark.timeout(1200)
def test_two_workers_give_the_local_edges_and_survive_a_kill(cluster, request):
    import ray

    streams = request.config.getoption("--ray-streams")
    events = simulate.sampled(1, streams=streams, ticks=1500, kinds=("gauge", "status")).events
    earlier, later = (evidence_of(e, 10) for e in (events.take(slice(1300 * streams)), events))
    shares = RayShares(cluster.address, workers=2)
    remote = Inference(sampled=SampledSearch(shares, parts=2))
    assert remote.network(earlier).document() == Inference().network(earlier).document()

    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    workers = ray.get([actor.__ray_call__.remote(describe) for actor in shares.actors])
    nodes, processes, sizes = zip(*workers, strict=True)
    print(f"{streams} streams; the workers' tables take {sizes} bytes")
    assert len(set(nodes)) == 2
    assert sizes[0] / sum(sizes) == pytest.approx(0.5, abs=0.1)

    os.kill(processes[0], signal.SIGKILL)
    expected = Inference().network(later).document()
    assert remote.network(later).document() == expected
    assert len(expected["edges"]) > streams / 2
