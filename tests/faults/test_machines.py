"""Machines that are old, shared or locked down."""

import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
import timm
import torch

from tests.faults.test_outputs import BENCHMARK
from tests.support import trivial
from tests.support.commands import run
from tests.support.downloads import ucf_crime
from tests.support.features import made_up
from tests.support.videos import write_scene
from vad.core.device import Compute
from vad.core.download import HubFile, WebFile
from vad.core.errors import VadError
from vad.core.records import Record
from vad.extract import plan_targets
from vad.extract.backbones.registry import find_backbone
from vad.extract.decode import pool
from vad.extract.decode.snippets import View
from vad.extract.network import Network
from vad.runs import Run
from vad.train import loop


@pytest.fixture(params=["The NVIDIA driver on your system is too old", "CUDA error: no kernel image is available"])
def old_card(request, monkeypatch):
    ones = torch.ones

    def fail(*_):
        raise RuntimeError(request.param)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_name", fail)
    monkeypatch.setattr(torch, "ones", lambda *a, **k: fail() if str(k.get("device")) == "cuda" else ones(*a, **k))
    return request.param


def test_a_card_that_cannot_be_used_gives_way_to_the_cpu(old_card, tmp_path):
    ucf_crime(tmp_path / "ucf")
    arguments = "vad-benchmark", "ucf-crime", tmp_path / "ucf", *BENCHMARK, "--out", tmp_path / "out"
    assert run(*arguments).count(f"the CPU does the work: {old_card}") == 1
    assert "GPU" not in run(*arguments, "--device", "cpu")
    assert old_card in run(*arguments, "--device", "cuda", status=2)


def test_decoders_take_nothing_from_the_user_s_quota_of_pipes(tmp_path):
    request = pool.Request(write_scene(tmp_path / "a.mp4", 0, seconds=60), None, 30, (View((8,), 480, 640),))
    messages = pool.decode_all([request], 1)
    next(messages)
    (decoder,) = (child for child in psutil.Process().children() if "serve()" in " ".join(child.cmdline()))
    kinds = [os.readlink(f"/proc/{decoder.pid}/fd/{number}").partition(":")[0] for number in range(3)]  # noqa: PTH115
    messages.close()
    assert kinds == ["socket", "/dev/null", "/dev/null"]


@pytest.mark.parametrize("start", ["import vad.train.cli", "from vad.train import train_model"])
def test_threads_that_wait_do_not_spin_for_long(start):
    """OpenMP reports the setting that it took when torch was loaded."""
    settings = {key: value for key, value in os.environ.items() if "OMP_" not in key} | {"OMP_DISPLAY_ENV": "VERBOSE"}
    shown = subprocess.run(
        [sys.executable, "-c", f"{start}; import torch"], env=settings, capture_output=True, text=True
    )
    assert "GOMP_SPINCOUNT = '2000'" in shown.stderr


def test_threads_can_be_set(tmp_path):
    made_up(tmp_path)
    options, usual = ("--store", tmp_path / "store", "--features", "signal", "--steps", 1), torch.get_num_threads()
    try:
        run("vad-train", tmp_path / "m.csv", *options, "--threads", usual + 1, "--out", tmp_path / "run")
        assert torch.get_num_threads() == usual + 1
    finally:
        torch.set_num_threads(usual)


def test_adam_is_not_fused_on_apple_s_gpu(cameras, monkeypatch):
    plan, fused = Run.load(cameras / "run").record, []
    monkeypatch.setattr(torch.nn.Module, "to", lambda self, _: self)
    monkeypatch.setattr(torch.optim, "Adam", lambda *_, **options: fused.append(options["fused"]))
    for device in ("mps", "cpu"):
        loop.Trainer(plan, Compute(torch.device(device), torch.float32))
    assert fused == [False, True]


def test_the_batch_halves_when_apple_s_gpu_runs_out_of_memory(monkeypatch):
    forward = trivial.Colours.forward

    def small_device(self, pictures):
        if len(pictures) > 2:
            raise RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GB)")
        return forward(self, pictures)

    monkeypatch.setattr(trivial.Colours, "forward", small_device)
    network = Network(plan_targets(["trivial"], crops=1)[0], Compute.choose("cpu", "float32"), batch=4)
    assert len(network.submit([np.zeros((1, 56, 56, 3), np.uint8)] * 4, 0)()) == 4 and network.backend.batch == 2


def test_timm_s_models_are_fetched_from_where_timm_says():
    name = "vit_base_patch32_clip_quickgelu_224.openai"
    assert find_backbone(f"timm/{name}").weights.repository == timm.get_pretrained_cfg(name).hf_hub_id != f"timm/{name}"


def test_a_home_that_cannot_be_written_is_named_with_the_fix(tmp_path, monkeypatch):
    (home := tmp_path / "home").write_text("a file, in which not even root can make a folder")
    monkeypatch.setenv("VAD_CACHE", str(home / "cache"))
    with pytest.raises(VadError, match="Set VAD_CACHE"):
        WebFile("http://127.0.0.1/unused").fetch("")

    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied", str(home))

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(VadError, match="Set HF_HOME"):
        HubFile("some/model", "file").fetch("")
    write_scene(tmp_path / "a.mp4", 0, seconds=1)
    (tmp_path / "m.csv").write_text("path\na.mp4")
    run("vad-extract", tmp_path / "m.csv", "--store", tmp_path / "store", "--backbone", "trivial")


@pytest.mark.parametrize("gigabytes", [0.4, 1.5])
def test_a_cap_on_memory_gives_a_message_with_the_fix(cameras, tmp_path, gigabytes):
    command = [
        sys.executable,
        "-c",
        "from vad.train.cli import app; app()",
        cameras / "m.csv",
        "--store",
        cameras / "store",
    ]
    capped = ["bash", "-c", f'ulimit -v {gigabytes * 1e6:.0f}; exec "$@"', "-", *command]
    flags = "--features", "trivial", "--out", tmp_path, "--set", "model.hidden=30000000"
    done = subprocess.run([*capped, *flags], capture_output=True, text=True)
    assert done.returncode == 2 and "ulimit -v" in done.stderr and "Traceback" not in done.stderr, done.stderr


def test_no_name_of_a_field_is_reserved():
    """pydantic 2.9 warns of `model_settings` unless it is told so."""
    assert Record.model_config["protected_namespaces"] == ()
