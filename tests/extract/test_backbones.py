import argparse
from copy import deepcopy
from dataclasses import replace
from itertools import islice

import numpy as np
import open_clip
import pytest
import timm
import torch
import torch.nn.functional as F
from pytorchvideo.models.hub import i3d_r50
from torchvision.transforms.functional import five_crop

from vad.core.errors import VadError
from vad.extract import BACKBONES, STAND_IN, create_backbone, plan_targets
from vad.extract.backbones.clip import embed_texts, load_clip
from vad.extract.backbones.registry import find_backbone
from vad.extract.crops import CropNetwork
from vad.extract.decode.snippets import View
from vad.extract.decode.worker import Request, decode
from vad.extract.geometry import view_of, window
from vad.models.checkpoints import read_checkpoint
from vad.store.recipe import CROP_SETS

pytestmark = pytest.mark.usefixtures("no_gradients")


@pytest.fixture
def no_gradients():
    with torch.no_grad():
        yield


def real_frames(shared, backbone, size):
    request = Request(shared / "data/fights/fight/fi001.mp4", None, 30, (View((8,), size, size),))
    pixels = torch.from_numpy(np.concatenate([snippet.pictures[0] for snippet in islice(decode(request), 2)]))
    return ((pixels / 255 - torch.tensor(backbone.mean)) / torch.tensor(backbone.std)).movedim(-1, 1)


@pytest.mark.parametrize("name", [name for name in BACKBONES if name not in ("motion", "mortal")])
def test_every_backbone_has_its_stated_width(name):
    backbone = BACKBONES[name]
    time = [len(backbone.places)] if backbone.places else []
    features = create_backbone(name, STAND_IN)(torch.randn(1, 3, *time, backbone.size, backbone.size))
    assert features.shape == (1, backbone.width) and features.dtype == torch.float32 and features.isfinite().all()


@pytest.mark.parametrize("layout", ["i3d-inception-hassony2", "i3d-inception-piergiaj"])
def test_i3d_matches_both_ports(tmp_path, shared, fill, relative_error, layout):
    torch.save({k: v for k, v in fill.state_dict(layout).items() if "num_batches" not in k}, tmp_path / "w.pth")
    features = create_backbone("i3d", tmp_path / "w.pth")(fill.network_input((2, 3, 16, 224, 224)))
    assert relative_error(features, np.load(shared / f"parity/{layout}.npz")["features"]) < 1e-4


def test_hotr_matches_the_original(tmp_path, shared, fill, relative_error):
    torch.save({"model": fill.state_dict("hotr"), "args": argparse.Namespace(lr=1), "epoch": 3}, tmp_path / "w.pth")
    network, pictures = create_backbone("hotr", tmp_path / "w.pth"), fill.network_input((2, 3, 224, 288))
    expected = np.load(shared / "parity/hotr.npz")["interactions"]
    assert relative_error(network.per_query(pictures), expected) < 1e-4
    assert relative_error(network(pictures), expected.mean(axis=1)) < 1e-4


def test_i3d_r50_gives_what_the_zoo_s_classifier_reads(tmp_path, relative_error):
    original, seen = i3d_r50().eval(), []
    for module in original.modules():
        if isinstance(module, torch.nn.BatchNorm3d):
            module.weight.uniform_(0.3, 0.9)
    torch.save({"model_state": original.state_dict(), "epoch": 1, "cfg": "text"}, tmp_path / "w.pyth")
    original.blocks[-1].proj.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].flatten(1)))
    original(clip := torch.randn(1, 3, 8, 224, 224))
    assert relative_error(create_backbone("i3d-r50", tmp_path / "w.pyth")(clip), seen[0]) < 1e-5


def test_detr_matches_transformers_on_real_weights_and_frames(shared, official_weights, relative_error):
    from transformers import DetrModel

    source = BACKBONES["detr"].weights
    folder = official_weights(replace(source, name="config.json", sha256=None)).parent
    official_weights(source)
    original = DetrModel.from_pretrained(folder).eval()
    frames = real_frames(shared, BACKBONES["detr"], 448)
    assert relative_error(create_backbone("detr").per_query(frames), original(frames).last_hidden_state) < 1e-3


@pytest.mark.parametrize(("name", "architecture"), [("clip", "ViT-B-16-quickgelu"), ("clip-b32", "ViT-B-32-quickgelu")])
def test_clip_matches_open_clip_on_real_weights(official_weights, relative_error, name, architecture):
    file = official_weights(name)
    original, pictures = (
        open_clip.create_model(architecture, pretrained=str(file)).eval(),
        torch.randn(2, 3, 224, 224),
    )
    assert "QuickGELU" in repr(original)
    assert relative_error(create_backbone(name)(pictures), original.encode_image(pictures)) < 1e-4
    texts = ["a fire", "people walking along a quiet street"]
    expected = original.encode_text(open_clip.tokenize(texts), normalize=True)
    assert relative_error(embed_texts(load_clip(BACKBONES[name], read_checkpoint(file)), texts), expected) < 1e-4


def test_a_timm_model_has_its_own_weights_size_and_normalisation(official_weights, relative_error):
    official_weights(find_backbone("timm/resnet18").weights)
    original, pictures = (
        timm.create_model("resnet18", pretrained=True, num_classes=0).eval(),
        torch.randn(1, 3, 224, 224),
    )
    assert relative_error(create_backbone("timm/resnet18")(pictures), original(pictures)) < 1e-5
    other = find_backbone("timm/test_vit")
    assert (other.name, other.size, other.mean, other.width) == ("timm/test_vit.r160_in1k", 160, (0.5, 0.5, 0.5), 64)


@pytest.mark.parametrize("name", ["hotr", "i3d", "timm/resnet18"])
def test_another_network_s_weights_are_refused(official_weights, name):
    with pytest.raises(VadError, match=f"cannot serve as {name}"):
        create_backbone(name, official_weights("detr"))


@pytest.mark.parametrize(("name", "hint"), [("i4d", "i3d-r50"), ("timm/resnt18", "timm/resnet18")])
def test_an_unknown_backbone_is_refused_with_choices(name, hint):
    with pytest.raises(VadError, match=hint):
        create_backbone(name)


@pytest.mark.parametrize(
    ("name", "frames"), [("trivial", 4), ("trivial-video", 1), ("i3d", 1), ("clip", 1), ("timm/test_convnext", 1)]
)
def test_ten_crops_are_torchvision_s_five_and_their_mirrors(name, frames):
    """It also proves that sharing work between crops is exact, and so is normalising in the first layer."""
    (target,) = plan_targets([name], frames_per_snippet=frames, weights={name: STAND_IN})
    backbone, view, network = target.backbone, view_of(target.recipe), create_backbone(name, STAND_IN)
    coarse = 255 * torch.rand(len(view.places), 3, 9, 11)
    pixels = F.interpolate(coarse, (view.height, view.width), mode="bilinear").byte()
    ours = CropNetwork(deepcopy(network), backbone, target.recipe)(pixels.movedim(1, -1)[None])[0]

    normalised = (pixels / 255 - torch.tensor(backbone.mean)[:, None, None]) / torch.tensor(backbone.std)[:, None, None]
    five = five_crop(normalised, backbone.size)
    crops = [*five, *(crop.flip(-1) for crop in five)]
    expected = torch.stack([network(c.transpose(0, 1)[None] if backbone.places else c).mean(0) for c in crops])
    # Measured against the spread between crops, since stand-in weights barely tell inputs apart.
    assert (ours - expected).norm(dim=1).max() < 1e-3 * torch.pdist(expected).min()


@pytest.mark.parametrize("crop", CROP_SETS[10])
def test_a_crop_is_the_same_window_for_every_backbone(crop):
    shares = []
    for target in plan_targets(["clip", "i3d", "hotr"], weights=dict.fromkeys(["clip", "i3d", "hotr"], STAND_IN)):
        view = view_of(target.recipe)
        rows, columns = window(crop, view.height, view.width, target.recipe.size)
        shares.append(
            np.divide([rows.start, rows.stop, columns.start, columns.stop], [view.height] * 2 + [view.width] * 2)
        )
    assert np.ptp(shares, axis=0).max() < 0.002
