import numpy as np
import pytest
import torch

from vad.core.errors import VadError
from vad.models import MODELS, Batch
from vad.models.dtcl.global_local import decay_product, distance_attention
from vad.models.layers import Dropout, TimeConv
from vad.runs import Run, resolve_settings
from vad.workflows.benchmark.papers import ABLATIONS

VARIANTS = {
    **{f"{name} {preset}": (name, preset, {}) for name, model in MODELS.items() for preset in model.PRESETS},
    **{
        f"{name} {a.name}": (name, None, a.settings)
        for name, each in ABLATIONS.items()
        for a in each
        if a.table == "model"
    },
    "dtcl with memory losses": ("dtcl", None, {"memory_weight": 0.1}),
    "dtcl literally as printed": ("dtcl", "paper", {"mix": "gate", "distance_attention": "literal"}),
}


def build(name, preset=None, settings=None, widths=(16, 8)):
    torch.manual_seed(0)
    return MODELS[name](widths, resolve_settings(name, preset, {"model": settings or {}})[0])


def batch(time=6, crops=2):
    labels = torch.tensor([0.0, 0, 1, 1])
    return Batch(torch.randn(4, crops, time, 24), labels, labels[:, None] * (torch.arange(time) % 2))


def size(module):
    return sum(weight.numel() for weight in module.parameters())


@pytest.mark.parametrize("variant", VARIANTS)
def test_after_two_steps_every_parameter_has_a_gradient(variant):
    model = build(*VARIANTS[variant])
    optimiser = torch.optim.SGD(model.parameters(), 1e-3)
    for _ in range(2):
        optimiser.zero_grad()
        sum(model.losses(batch()).values()).backward()
        optimiser.step()
    assert [name for name, w in model.named_parameters() if w.grad is None or not 0 < w.grad.abs().max() < np.inf] == []


@pytest.mark.parametrize("name", MODELS)
def test_scores_do_not_depend_on_the_rest_of_the_batch(name):
    model, features = build(name).eval(), torch.randn(3, 9, 24)
    with torch.no_grad():
        torch.testing.assert_close(model(features[:1]).logits[0], model(features).logits[0], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_a_video_of_one_snippet_trains_and_scores(name):
    model = build(name)
    assert sum(model.losses(batch(time=1, crops=1)).values()).isfinite()
    assert model.eval()(torch.randn(1, 1, 24)).logits.shape == (1, 1)


def test_sizes_beside_the_papers():
    with torch.device("meta"):
        assert size(build("vadhoi", widths=(512, 256))) == pytest.approx(53.84e6, rel=0.01)
        assert size(build("dtcl", "paper", widths=[1024]).multi_scale) == 9_182_211
        assert size(build("dtcl", widths=[1024])) == 22_494_468
        assert size(build("dtcl", None, {"fusion": "cross-attention"}).global_local.cross) == 1_048_576


def test_vadhoi_needs_two_streams():
    with pytest.raises(VadError, match="--features ACTION --features HOI"):
        build("vadhoi", widths=[8])


@torch.no_grad()
def test_dtcl_matches_its_authors_code(tmp_path, shared, fill, relative_error):
    torch.save(fill.state_dict("dtcl"), tmp_path / "ucf_best.pkl")
    model, features = Run.load(tmp_path / "ucf_best.pkl").model, fill.network_input((4, 200, 1024))
    expected = np.load(shared / "parity/dtcl.npz")
    assert relative_error(model(features).logits.sigmoid(), expected["scores"]) < 1e-4
    loss = model.losses(Batch(features[:, None], torch.tensor([0.0, 0, 1, 1])))["dual_triplet"]
    assert relative_error(loss, expected["dual_triplet_loss"]) < 1e-4


@torch.no_grad()
def test_rtfm_matches_its_authors_code(tmp_path, shared, fill, relative_error):
    torch.save(fill.state_dict("rtfm"), tmp_path / "rtfm.pkl")
    logits = Run.load(tmp_path / "rtfm.pkl").model(fill.network_input((1, 10, 45, 2048))[0]).logits
    assert relative_error(logits.sigmoid().mean(dim=0), np.load(shared / "parity/rtfm.npz")["scores"]) < 1e-4


def test_only_ur_dmu_s_losses_tie_the_memories_to_their_classes():
    model = build("dtcl", settings={"memory_weight": 0.1})
    terms, slots = model.losses(batch()), model.abnormal_memory.slots
    assert torch.autograd.grad(terms["dual_triplet"], slots, allow_unused=True, retain_graph=True) == (None,)
    assert torch.autograd.grad(terms["memory"], slots)[0].any()


def test_banded_products_equal_the_full_matrices():
    values, times = torch.randn(2, 600, 3), torch.arange(600)
    decay = torch.exp(-(times[:, None] - times).abs() / np.e)
    torch.testing.assert_close(decay_product(values), decay @ values)
    for kind, matrix in {
        "columns": decay / decay.sum(0),
        "rows": decay.log().softmax(1),
        "literal": decay.softmax(1),
    }.items():
        torch.testing.assert_close(distance_attention(values, kind), matrix @ values)


@pytest.mark.parametrize(("kernel", "dilation"), [(1, 1), (3, 4), (7, 1)])
def test_a_convolution_is_the_same_in_training_and_in_scoring(kernel, dilation):
    layer, x = TimeConv(5, 4, kernel, dilation), torch.randn(2, 6, 5)
    torch.testing.assert_close(layer.train()(x), layer.eval()(x))


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.7)(torch.ones(100_001, 4))
    torch.testing.assert_close((dropped == 0).float().mean(dim=0), torch.full([4], 0.7), atol=0.005, rtol=0)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
