"""The authors' own DTCL and RTFM checkpoints, in our modules."""

from ..core.errors import VadError
from .base import Model
from .checkpoints import State, load_strictly, rename
from .dtcl import Dtcl, DtclSettings
from .rtfm import Rtfm, RtfmSettings

DTCL_NAMES = {
    r"^gcn\.(linear|distance_adj)\.": None,  # Built, but never used.
    **{rf"^tem\.tconvs\.{layer}": f"multi_scale.stem.{2 * layer}" for layer in range(3)},
    r"^mfp\.paths": "multi_scale.branches",
    r"^mfp\.path_weights": "multi_scale.branch_weights",
    r"^gcn\.gc2": "global_local.graph",
    r"^fusion\.gate\.0": "global_local.gate",
    r"^selfatt\.layers\.(\d)\.0": r"global_local.attention.\1",
    r"^selfatt\.layers\.(\d)\.1": r"global_local.attention.\1.feed_forward",
    r"fn\.to_qkv": "project",
    r"fn\.to_out": "out",
    r"feed_forward\.norm": "feed_forward.0",
    r"fn\.net\.0": "1",
    r"fn\.net\.3": "4",
    r"^Nmemory\.memory_block": "normal_memory.slots",
    r"^Amemory\.memory_block": "abnormal_memory.slots",
    r"^encoder_mu\.0": "readout_mean",
    r"^encoder_var\.0": "readout_log_variance",
    r"^cls_head\.mlp": "classifier",
}
RTFM_NAMES = {
    **{rf"^Aggregate\.conv_{branch + 1}": f"mtn.branches.{branch}" for branch in range(4)},
    r"^Aggregate\.conv_5": "mtn.join",
    r"^Aggregate\.non_local": "mtn.branches.3.2",
    r"\.W\.0": ".out",
    r"\.W\.1": ".norm",
    **{rf"^fc{layer + 1}": f"classifier.{3 * layer}" for layer in range(3)},
}


def load_published(state: State) -> tuple[str, int, Model]:
    """The model's name, the width of its input, and the model."""
    model: Model
    if "tem.tconvs.0.weight" in state:
        name, width = "dtcl", state["tem.tconvs.0.weight"].shape[1]
        model, state = Dtcl([width], DtclSettings()), rename(state, DTCL_NAMES)
    elif {"fc1.weight", "Aggregate.non_local.W.0.bias", "Aggregate.non_local.W.1.running_mean"} <= state.keys():
        name, width = "rtfm", state["fc1.weight"].shape[1]
        model, state = Rtfm([width], RtfmSettings()), rename(state, RTFM_NAMES)
        # Their 1-wide convolutions are our linear layers, and a bias just before batch norm is part of its mean.
        state = {key: value.squeeze(2) if value.shape[2:] == (1,) else value for key, value in state.items()}
        block = "mtn.branches.3.2"
        state[f"{block}.norm.running_mean"] = state[f"{block}.norm.running_mean"] - state.pop(f"{block}.out.bias")
    else:
        raise VadError("It is neither a run's folder nor a published DTCL or RTFM checkpoint.")
    load_strictly(model, state)
    return name, width, model
