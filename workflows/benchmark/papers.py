"""What the two papers ran, and the figures that they print, in per cent."""

from typing import Any, NamedTuple


class Dataset(NamedTuple):
    metric: str
    crops: int | str
    mean_frames: int
    """Of a video, for estimates where the lengths are not given."""


DATASETS = {
    "ucf-crime": Dataset("auc", crops=10, mean_frames=7247),
    "xd-violence": Dataset("pr_auc", crops=5, mean_frames=3937),
    "shanghaitech": Dataset("auc", crops=10, mean_frames=726),
}
OWN_DATA = Dataset("auc", crops="motion", mean_frames=3000)
OWN_FEATURES = ("clip-b32", "motion")
"""For a manifest that is none of those."""
PRESETS = {"dtcl": "authors", "rtfm": "paper", "vadhoi": "paper"}
PROTOCOLS = {"dtcl": "dtcl", "rtfm": "vadhoi", "vadhoi": "vadhoi"}
HEADLINES: dict[str, dict[tuple[str, tuple[str, ...]], float]] = {
    "ucf-crime": {
        ("dtcl", ("i3d",)): 87.16,
        ("vadhoi", ("clip", "hotr")): 87.96,
        ("vadhoi", ("i3d-r50", "hotr")): 87.81,
    },
    "xd-violence": {("dtcl", ("i3d",)): 83.47},
    "shanghaitech": {("vadhoi", ("clip", "hotr")): 98.33, ("vadhoi", ("i3d-r50", "hotr")): 97.66},
}


class Ablation(NamedTuple):
    name: str
    settings: dict[str, Any]
    figures: tuple[float | None, ...] = ()
    """On UCF-Crime, then on the paper's other data set, with its first features."""
    table: str = "model"


_NO_MFP, _NO_AGLF, _NO_HARD, _CLASSIFIER = (
    {"multi_scale": False},
    {"fusion": "global"},
    {"hard_weight": 0},
    {"miner": "classifier"},
)
ABLATIONS = {
    "dtcl": [
        # Table 4. Its rows without a miner are UR-DMU's single triplet.
        Ablation("baseline", _NO_MFP | _NO_AGLF | _NO_HARD, (85.78, 79.85)),
        Ablation("MFP", _NO_AGLF | _NO_HARD, (86.19, 81.92)),
        Ablation("AGLF", _NO_MFP | _NO_HARD, (85.90, 81.26)),
        Ablation("classifier miner", _NO_MFP | _NO_AGLF | _CLASSIFIER, (83.02, 77.97)),
        Ablation("memories", _NO_MFP | _NO_AGLF, (85.50, 80.46)),
        Ablation("AGLF, memories", _NO_MFP, (85.63, 81.35)),
        Ablation("MFP, memories", _NO_AGLF, (85.81, 81.92)),
        Ablation("MFP, AGLF, classifier miner", _CLASSIFIER, (84.86, 80.73)),
        # Table 5
        Ablation("no triplet", _NO_HARD | {"positive_weight": 0}, (82.71, 81.79)),
        Ablation("positive triplet only", _NO_HARD, (86.11, 82.07)),
        Ablation("hard triplet only", {"positive_weight": 0}, (83.06, 82.40)),
        # Table 6
        Ablation("fusion local", {"fusion": "local"}, (84.21, 79.95)),
        Ablation("fusion global", {"fusion": "global"}, (85.99, 81.28)),
        Ablation("fusion cross-attention", {"fusion": "cross-attention"}, (81.17, 72.19)),
        Ablation("fusion product", {"fusion": "product"}, (85.58, 81.36)),
        Ablation("fusion sum", {"fusion": "sum"}, (86.35, 82.38)),
    ],
    "vadhoi": [
        Ablation("action encoder only", {"hoi_encoder": False}, (86.83, None)),
        Ablation("HOI encoder only", {"action_encoder": False}, (85.99, None)),
        Ablation("no cross encoder", {"cross_encoder": False}, (83.58, None)),
        Ablation("no HOIAL", {"action_encoder": False, "hoi_encoder": False}, (85.85, 97.93)),
        Ablation("neither extra loss", {"contrastive_weight": 0, "focal_weight": 0}, (86.68, 97.34)),
        Ablation("contrastive only", {"focal_weight": 0}, (87.28, 98.12)),
        Ablation("focal only", {"contrastive_weight": 0}, (87.06, 97.97)),
        Ablation("linear for MTN", {"temporal": "linear"}),
        *(Ablation(f"kernel {size}", {"label_kernel": size}, table="training") for size in (3, 7, 9)),
        Ablation("mean threshold", {"label_threshold": "mean"}, table="training"),
    ],
}
