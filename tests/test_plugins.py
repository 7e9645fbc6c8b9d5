"""Users' own models and backbones, as docs/extending.md has them, away from the checkout."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.commands import run
from tests.support.features import made_up
from tests.support.findings import rows_of
from tests.support.videos import write_scene
from vad.core.errors import VadError
from vad.core.plugins import admit
from vad.extract import plan_targets
from vad.runs import Run
from vad.train import FeatureDataset, train_model

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text()
TINY, COLOURS, SCRIPT = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
TRAIN = "vad-train", "m.csv", "--store", "store", "--features", "signal", "--steps", 3, "--out", "run"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("VAD_PLUGINS", "")
    Path("tiny.py").write_text(TINY)
    Path("colours.py").write_text(COLOURS)
    yield
    forget()


def forget():
    """As a new process would have."""
    os.environ["VAD_PLUGINS"] = ""
    for module in ("tiny", "colours", "parts"):
        sys.modules.pop(module, None)


def test_the_manual_s_examples_run_as_written(cameras):
    shutil.copytree(cameras / "footage", "footage")
    shutil.copy(cameras / "m.csv", "manifest.csv")
    run("vad-extract", "manifest.csv", "--store", "features", "--backbone", "trivial", "--name", "clip", "--crops", 1)
    write_scene(Path("new-footage/a.mp4"), 99, (2, 4))
    Path("script.py").write_text(SCRIPT)
    commands = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
    settings = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", f"{commands}python script.py"], env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(TINY.splitlines()) <= 30 and "torch.Size([8, 1, 32, 12])" in done.stdout
    assert {row["model"]: float(row["last_auc"]) > 0.85 for row in rows_of(Path("results/results.csv"))} == {
        "tiny:Tiny": True,
        "contrast": True,
    }
    assert json.loads(Path("evaluation-tiny/metrics.json").read_text())["auc"] > 0.85
    assert [float(row["peak_seconds"]) for row in rows_of(Path("found-colours/events.csv"))] == pytest.approx(
        [3], abs=1.1
    )


def test_loading_a_run_imports_nothing_that_the_user_did_not_name(tmp_path):
    made_up(tmp_path)
    Path("tiny.py").write_text(f"{TINY}\nopen('imported', 'w').close()")
    run(*TRAIN, "--model", tmp_path / "tiny.py:Tiny")
    assert json.loads(Path("run/run.json").read_text())["model"] == "tiny:Tiny"
    forget()
    Path("imported").unlink()
    for command in (["vad-eval", "m.csv", "--store", "store"], ["vad-detect", write_scene(Path("a.mp4"), 0)]):
        assert "VAD_PLUGINS=tiny.py" in run(*command, "--model", "run", "--out", "out", status=2)
    assert not Path("imported").exists()
    os.environ["VAD_PLUGINS"] = "other.py, tiny"
    assert Run.load("run").name == "tiny:Tiny" and Path("imported").exists()


def test_entry_points_need_no_naming(tmp_path, cameras):
    (info := tmp_path / "site/mine-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[vad.models]\nsmall = tiny:Tiny\n[vad.backbones]\nhues = colours:Colours\n")
    for name in ("tiny.py", "colours.py"):
        shutil.move(name, info.parent)
    sys.path.append(str(info.parent))
    run("vad-benchmark", cameras / "m.csv", "--model", "small:hues:50", "--crops", 1, "--seeds", 1, "--out", "out")
    forget()
    run("vad-detect", write_scene(Path("a.mp4"), 99, (2, 4)), "--model", "out/runs/small_hues/seed-0", "--out", "found")
    assert len(rows_of(Path("found/events.csv"))) == 1


def test_edited_code_is_never_taken_for_the_old(tmp_path):
    made_up(tmp_path)
    benchmark = (
        "vad-benchmark",
        "m.csv",
        "--store",
        "store",
        "--model",
        "tiny:Tiny:signal:3",
        "--seeds",
        1,
        "--out",
        "out",
    )
    recipes = []
    for old, new in [("", ""), ("  # (", "  # Now ("), ("Dropout(0.5)", "Dropout(0.2)")]:
        forget()
        Path("tiny.py").write_text(TINY.replace(old, new))
        Path("colours.py").write_text(COLOURS.replace(old, new).replace("pictures, 4", "-pictures, 4", "Drop" in old))
        output = run(*TRAIN, "--model", "tiny:Tiny", status=2 * ("Drop" in old))
        run(*benchmark)
        recipes.append(plan_targets(["colours:Colours"])[0].recipe)
    assert "other code" in output and recipes[0] == recipes[1] != recipes[2]
    assert [row["variant"][:4] for row in rows_of(Path("out/results.csv"))] == ["", "code"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("tiny", "give your own as module:Class"),
        ("nothing:Tiny", "cannot be imported"),
        ("tiny:Huge", "has no 'Huge'"),
        ("tiny:TinySettings", "not a subclass"),
        ("tiny:Model", "lacks forward and losses"),
        ("json.py:Tiny", "the name of another module"),
    ],
)
def test_a_wrong_name_is_explained(tmp_path, name, cause):
    made_up(tmp_path)
    Path("json.py").write_text(TINY)
    assert cause in run(*TRAIN, "--model", name, status=2)


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("SIDE = 4", "SIDE = 2", True),
        ("return 2 * x", "return 3 * x", True),
        ("update(red=1)", "update(red=5)", True),
        ("old.npy", "new.npy", True),
        ("return 'unused'", "return 2", False),
        ("A docstring", "Other words", False),
        ("print(1)", "print(2)", False),
    ],
)
def test_all_that_a_class_uses_counts_and_no_other(old, new, counts):
    files = {
        "parts.py": "'A docstring'\ndef scaled(x):\n    return 2 * x",
        "colours.py": """
import numpy, torch
SIDE = 4
(GAIN := {}).update(red=1)
def other():
    return 'unused'
class Colours(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.shift = torch.tensor(numpy.load("weights.npy"))
    def forward(self, pictures):
        from parts import scaled
        return scaled(pictures * GAIN['red'])[:, 0, 0, :SIDE] + self.shift
if __name__ == '__main__':
    print(1)
""",
    }
    hashes = set()
    for edit in [(old, old), (old, new)]:
        forget()
        np.save("weights.npy", np.float32(edit[1] == "new.npy"))
        for name, text in files.items():
            Path(name).write_text(text.replace(*edit))
        hashes.add(plan_targets(["colours:Colours"])[0].recipe.weights)
    assert len(hashes) == 1 + counts


def test_a_run_records_the_code_that_was_imported_though_the_file_is_edited_since(tmp_path):
    videos, kind = made_up(tmp_path), importlib.import_module(admit("tiny:Tiny").partition(":")[0]).Tiny
    Path("tiny.py").write_text(TINY.replace("ReLU", "Tanh"))
    train_model(videos, "store", ["signal"], "run", model=kind, config={"training": {"steps": 1}})
    forget()
    admit("tiny:Tiny")
    assert Run.load("run").record.has_other_code


def test_a_benchmark_never_takes_stored_features_for_other_ones(cameras):
    def benchmark(*flags, status=0):
        forget()
        model = "--model", "contrast:colours:Colours:2", "--seeds", 1
        return run("vad-benchmark", cameras / "m.csv", *model, "--out", "out", *flags, status=status)

    benchmark("--crops", 1)
    assert "it has 1 crop, unlike --crops 5" in benchmark("--crops", 5, status=2)
    Path("colours.py").write_text(COLOURS.replace("pictures, 4", "-pictures, 4"))
    assert "its code or its weights have changed" in benchmark(status=2)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (".squeeze(-1), embedding)", ", embedding)", "must give logits of (2, 32)"),
        ("Output(self.classify(embedding).squeeze(-1), embedding)", "embedding", "must return Output"),
        ("top.float(), batch.labels", "top.float(), batch.labels, reduction='none'", "tensors of one number"),
        ("self.top_k = settings.top_k", "self.top_k = int(nn.Linear(3, 1).weight.ne(9).sum())", None),
        ("nn.Linear(sum(widths), settings.hidden)", "nn.LazyLinear(settings.hidden)", None),
        ("self.encode(features)", "self.encode(features) + features.new_ones(32, 1)", "any number of rows"),
        ("        self.classify =", "        self.again = self.encode\n        self.classify =", None),
    ],
)
def test_a_model_trains_or_its_mistake_is_named(tmp_path, old, new, cause):
    made_up(tmp_path)
    Path("tiny.py").write_text(TINY.replace(old, new))
    assert old in TINY and (cause or "") in run(*TRAIN, "--model", "tiny:Tiny", status=2 if cause else 0)
    assert cause or Run.load("run").model


@pytest.mark.parametrize(
    "setting", ["size = (64, 64)", "mean = 0.5", "std = (1, 1, 0)", "places = range(1, 17)", "__init__ = sized"]
)
def test_a_backbone_s_bad_setting_is_named(setting):
    sized = "def sized(self):\n    nn.Module.__init__(self)\n    self.size = 64\n"
    Path("colours.py").write_text(sized + COLOURS.replace("size = 64", setting))
    with pytest.raises(VadError, match=setting.split()[0]):
        plan_targets(["colours:Colours"])


def test_a_model_from_a_script_loads_once_the_script_is_named_and_two_files_of_one_name_are_refused(tmp_path):
    made_up(tmp_path)
    run(*TRAIN, "--model", "tiny:Tiny")
    forget()
    record = Path("run/run.json")
    record.write_text(record.read_text().replace("tiny:Tiny", "__main__:Tiny"))
    with pytest.raises(VadError, match="VAD_PLUGINS=SCRIPT"):
        Run.load("run")
    os.environ["VAD_PLUGINS"] = "tiny.py"
    assert not Run.load("run").record.has_other_code
    Path("old").mkdir()
    os.environ["VAD_PLUGINS"] += f",{shutil.copy('tiny.py', 'old')}"
    record.write_text(record.read_text().replace("__main__", "tiny"))
    with pytest.raises(VadError, match="the name of another module"):
        Run.load("run")


def test_the_data_set_gives_the_store_s_features(tmp_path):
    videos = made_up(tmp_path, crops=5)
    whole, pooled = (FeatureDataset(videos, "store", ["signal", "noise"], "test", segments) for segments in (None, 4))
    assert len(whole) == 8 and (whole[1].label, whole[1].video_id) == (1, "v017")
    np.testing.assert_array_equal(whole[1].features[3, :, :16], whole.streams.sets[0].features("v017")[:, 3])
    np.testing.assert_allclose(pooled[1].features, whole[1].features.unflatten(1, (4, 6)).mean(dim=2), atol=1e-5)
    with pytest.raises(VadError, match="no labelled videos"):
        FeatureDataset(videos, "store", ["signal"], "val")


def test_tensorboard_gets_the_log(tmp_path, installed):
    installed("tensorboard")
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    made_up(tmp_path)
    run(*TRAIN, "--tensorboard", "board")
    logged = {event.step: event.value for event in EventAccumulator("board").Reload().Scalars("loss/appearance")}
    assert logged == pytest.approx(
        {int(row["step"]): float(row["loss.appearance"]) for row in rows_of(Path("run/log.csv"))}
    )
