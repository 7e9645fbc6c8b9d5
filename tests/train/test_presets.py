"""Every preset learns where events are, with its own training settings, on a narrow form of its model."""

import numpy as np
import pytest

from tests.support.features import put
from vad.data_manifests import Video
from vad.evaluate import Evaluator
from vad.models import MODELS
from vad.store import FeatureSet, Recipe
from vad.train import train_model

NARROW = {"contrast": {"hidden": 16}, "dtcl": {"width": 96}, "rtfm": {}, "vadhoi": {"width": 32}}
STEPS = {"steady": 150, "dtcl": 50}
WIDTH = 16


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """Each video is a scene of its own, with far more snippets than a model has segments in training.

    Abnormal videos look a little different throughout, so a model can get their labels right and locate nothing.
    """
    store, random, videos = tmp_path_factory.mktemp("scenes"), np.random.default_rng(0), []
    sets = [FeatureSet.create(store, name, Recipe(width=WIDTH, crops=("whole",))) for name in ("action", "hoi")]
    for number in range(48):
        label, rows = number % 2, int(random.integers(300, 700))
        length = int(rows * random.uniform(0.1, 0.3))
        start = int(random.integers(rows - length))
        for features in sets:
            array = 0.7 * random.normal(size=WIDTH) + random.normal(size=(rows, 1, WIDTH))
            array[..., 6:10] += 0.5 * label
            array[start : start + length, :, :6] += 2 * label
            put(features, str(number), array + 2)
        events = ((16 * start, 16 * (start + length)),) * label
        videos.append(
            Video(store / str(number), str(number), label, "train" if number < 28 else "test", anomaly_frames=events)
        )
    return videos, store


@pytest.mark.parametrize(("name", "preset"), [(name, preset) for name in MODELS for preset in MODELS[name].PRESETS])
def test_a_preset_locates_events_in_long_videos_of_new_scenes(scenes, tmp_path, name, preset):
    videos, store = scenes
    config = {"model": NARROW[name], "training": {"steps": STEPS.get(preset, STEPS.get(name, 100))}}
    run = train_model(
        videos, store, ["action", "hoi"], tmp_path, model=name, preset=preset, config=config, precision="float32"
    )
    metrics = Evaluator(videos).run(run, store).metrics
    assert min(metrics["auc"], metrics["auc_sub"]) > 0.85
