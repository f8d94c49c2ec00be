import numpy as np
import pytest

from streamd.config.memory import for_occurrences, for_samples
from streamd.config.settings import Settings
from streamd.events import Events
from streamd.replay import replay
from tests.servers.daemon import streamd


@pytest.mark.parametrize(("streams", "entities"), [(10, 1), (1000, 1), (2000, 1), (20, 10_000)])
def test_every_feed_within_the_default_limits_fits_the_budget(streams, entities):
    settings = Settings()
    ticks, size = for_samples(settings, streams, entities)
    assert ticks > 50
    assert max(size, for_occurrences(settings)[1]) <= 1.01 * settings.limits.memory


def test_the_window_shrinks_to_what_the_estimate_says():
    settings = Settings(limits={"memory": "512MiB"})
    columns = {f"s{n}": np.zeros(3000) for n in range(750)}
    window = replay([Events.from_columns(columns)], 1, settings).window
    assert window.samples.ticks == for_samples(settings, 750)[0] < 3000


def test_check_config_prints_the_estimate_or_names_the_bad_key(tmp_path):
    (file := tmp_path / "streamd.yaml").write_text("window: {ticks: 1000}")
    size = for_samples(Settings(window={"ticks": 1000}), 50, 4)[1]
    assert (
        f"{size / 2**20:,.0f} MiB"
        in streamd("check-config", file, "--streams", 50, "--entities", 4).stdout
    )
    file.write_text("window: {tick: 1000}")
    assert "window.tick: unknown key" in streamd("check-config", file, status=2).stderr
