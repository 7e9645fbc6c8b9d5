import logging
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from tests.support import trivial
from vad.core.device import Compute
from vad.core.errors import VadError
from vad.extract import STAND_IN, create_backbone, plan_targets
from vad.extract.backends.cuda import suit_to_cuda
from vad.extract.backends.pytorch import TorchBackend
from vad.extract.crops import CropNetwork
from vad.extract.decode.worker import Request, decode
from vad.extract.geometry import view_of
from vad.extract.network import Network

EXACT, HALF = Compute.choose("cpu", "float32"), Compute.choose("cpu", "bfloat16")


def target_and_snippets(name, count=2, **options):
    (target,) = plan_targets([name], weights={name: STAND_IN}, **options)
    view = view_of(target.recipe)
    coarse = 255 * torch.rand(count * len(view.places), 3, 7, 9, generator=torch.Generator().manual_seed(0))
    pixels = F.interpolate(coarse, (view.height, view.width), mode="bilinear").byte().movedim(1, -1)
    return target, list(pixels.unflatten(0, (count, -1)).numpy())


def features(network, snippets, left=0):
    return np.concatenate([network.submit([snippet], left)() for snippet in snippets])


def centred_error(ours, exact):
    """Against how much the inputs differ, since stand-in weights give them all much the same feature."""
    return np.linalg.norm(ours - exact) / np.linalg.norm(exact - exact.mean(axis=(0, 1)))


@pytest.mark.parametrize(
    ("name", "options"),
    [("clip", {"crops": 1}), ("i3d", {"count": 1}), ("i3d-r50", {"crops": 1}), ("hotr", {"crops": 5, "size": 96})],
)
def test_a_long_job_compiles_to_the_same_features_and_the_graph_is_kept(installed, name, options):
    installed("openvino")
    target, snippets = target_and_snippets(name, **options)
    network = Network(target, EXACT, batch=1)
    exact = network.backend.submit(snippets)()
    assert centred_error(features(network, snippets, left=1e9), exact) < 1e-2
    assert not isinstance(network.backend, TorchBackend)
    later = Network(target, EXACT, batch=1)
    assert not isinstance(later.backend, TorchBackend)
    assert centred_error(features(later, snippets), exact) < 1e-2
    assert sys.modules["openvino_telemetry"] is None


@pytest.mark.parametrize(("threads", "streams"), [(1, 1), (2, 2), (12, 3)])
def test_no_two_streams_are_built_at_once_and_each_gives_the_same_features(installed, monkeypatch, threads, streams):
    """Of the streams that OpenVINO builds together, about one in seventy gives wrong features."""
    installed("openvino")
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    target, snippets = target_and_snippets("trivial", count=7)
    network = Network(target, EXACT, batch=1)
    exact = network.backend.submit(snippets)()
    features(network, snippets, left=1e12)
    loaded = type(network.backend)(target, "float32", 1)
    assert loaded.load()
    for backend in (network.backend, loaded):
        assert [graph.get_property("NUM_STREAMS") for graph in backend._graphs] == [1] * streams
        under_way = [backend.submit([snippet]) for snippet in snippets]
        np.testing.assert_allclose(np.concatenate([collect() for collect in under_way]), exact, atol=1e-4)


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cached_graph_that_is_cut_short_is_not_used(installed, monkeypatch, tmp_path, kept):
    installed("openvino")
    monkeypatch.setenv("VAD_CACHE", str(tmp_path))
    target, snippets = target_and_snippets("trivial")
    features(network := Network(target, EXACT, batch=1), snippets, left=1e12)
    (blob,) = tmp_path.rglob("*.blob")
    blob.write_bytes(blob.read_bytes()[: int(kept * blob.stat().st_size)])
    assert not type(network.backend)(target, "float32", 1).load()


def test_a_short_job_does_not_wait_on_compilation():
    target, snippets = target_and_snippets("trivial")
    network = Network(target, EXACT)
    features(network, snippets, left=10)
    assert isinstance(network.backend, TorchBackend)


def test_a_network_that_will_not_convert_runs_in_torch(monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("vad"), "handlers", [caplog.handler])
    monkeypatch.setattr(torch.jit, "trace", lambda *_, **__: 1 / 0)
    target, snippets = target_and_snippets("trivial")
    assert features(Network(target, EXACT), snippets, left=1e12).shape == (2, 10, 12)
    assert "stays in plain torch" in caplog.text


def test_half_precision_is_dropped_for_a_network_that_it_harms(monkeypatch):
    forward = trivial.Colours.forward
    monkeypatch.setattr(trivial.Colours, "forward", lambda self, x: (forward(self, x) + 300) @ torch.eye(12) - 300)
    target, snippets = target_and_snippets("trivial")
    exact = features(Network(target, EXACT), snippets)
    np.testing.assert_array_equal(features(Network(target, HALF), snippets), exact)
    assert centred_error(features(Network(target, HALF, guard=False), snippets), exact) > 0.1


@pytest.mark.parametrize("snippets_left", [0, 1e9])
def test_clip_keeps_its_features_in_half_precision_on_real_frames(shared, official_weights, snippets_left):
    official_weights("clip")
    (target,) = plan_targets(["clip"], crops=5)
    video = shared / "data/fights/fight/fi076.mp4"
    snippets = next(decode(Request(video, None, None, (view_of(target.recipe),)))).pictures
    exact, network = features(Network(target, EXACT), snippets), Network(target, HALF, guard=False)
    half = features(network, 2 * snippets, snippets_left)[1:]
    assert F.cosine_similarity(torch.from_numpy(half), torch.from_numpy(exact), dim=-1).min() > 0.999


@pytest.mark.parametrize("fits", [30, 5])
def test_the_batch_shrinks_to_fit_or_the_message_says_what_to_lower(monkeypatch, fits):
    target, snippets = target_and_snippets("trivial", count=9)
    exact, forward = features(Network(target, EXACT), snippets), trivial.Colours.forward

    def small_device(self, pictures):
        if len(pictures) > fits:
            raise torch.OutOfMemoryError
        return forward(self, pictures)

    monkeypatch.setattr(trivial.Colours, "forward", small_device)
    network = Network(target, EXACT, batch=9)
    if fits < 10:
        with pytest.raises(VadError, match="Lower --crops"):
            network.submit(snippets, 0)
    else:
        np.testing.assert_allclose(network.submit(snippets, 0)(), exact, atol=1e-6)
        assert network.backend.batch == 2


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (nn.Conv3d(3, 4, 7, stride=2, bias=False), (21, 25, 30)),
        (nn.Conv3d(3, 4, (5, 7, 7), stride=(1, 2, 2), padding=(2, 3, 3)), (8, 24, 27)),
        (nn.MaxPool3d(3, stride=1, padding=1), (4, 7, 8)),
        (nn.MaxPool3d((3, 3, 3), (2, 2, 2), ceil_mode=True), (8, 14, 15)),
    ],
)
def test_layers_rewritten_for_a_gpu_give_the_same_result(layer, shape):
    network, pictures = nn.Sequential(layer), torch.randn(2, 3, *shape)
    suit_to_cuda(network)
    assert network[0] is not layer
    torch.testing.assert_close(network(pictures), layer(pictures))


@pytest.mark.parametrize(("name", "options"), [("clip", {}), ("i3d", {}), ("i3d-r50", {}), ("hotr", {"size": 96})])
def test_torch_compile_sees_each_network_as_one_graph(name, options):
    target, snippets = target_and_snippets(name, count=1, crops=1, **options)
    network = CropNetwork(create_backbone(name, STAND_IN), target.backbone, target.recipe)
    frames = torch.from_numpy(np.stack(snippets))
    exact = network(frames)
    suit_to_cuda(network)
    with torch.inference_mode():
        traced = torch.compile(network, backend="eager", fullgraph=True, dynamic=False)(frames)
    assert (traced - exact).norm() < 1e-5 * exact.norm()


@pytest.mark.parametrize("name", ["clip", "i3d", "i3d-r50", "hotr"])
def test_cuda_gives_the_cpu_s_features(cuda, monkeypatch, name):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    target, snippets = target_and_snippets(name)
    exact = Network(target, EXACT, batch=2).backend.submit(snippets)()
    assert centred_error(features(Network(target, Compute.choose(cuda, "float32")), snippets), exact) < 2e-2
    half = features(Network(target, Compute.choose(cuda), guard=False), snippets)
    assert F.cosine_similarity(torch.from_numpy(half), torch.from_numpy(exact), dim=-1).min() > 0.999


def test_cuda_fits_the_batch_to_a_small_card(cuda):
    target, snippets = target_and_snippets("i3d", count=16)
    network = Network(target, Compute.choose(cuda), batch=16)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2e9 / torch.cuda.get_device_properties(0).total_memory)
    try:
        assert network.submit(snippets, 0)().shape == (16, 10, 1024)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert network.backend.batch < 16
