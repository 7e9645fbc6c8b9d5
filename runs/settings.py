"""How a model is trained, and how presets and overrides resolve."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from ..core.errors import look_up, refuse_any
from ..core.records import Record, merge
from ..models import Model, find_model


def _odd(size: int) -> int:
    if size % 2 == 0:
        raise ValueError("a centred filter has an odd size")
    return size


class TrainingSettings(Record):
    segments: PositiveInt
    """Each training video is pooled to this many."""
    fit_segments: bool = True
    """Use fewer if no video has that many snippets. Features that come pooled are never stretched."""
    batch: PositiveInt
    """Normal videos a step, and as many abnormal ones."""
    all_crops: bool = False
    """Off takes one crop of each video, at random."""
    scaling: Literal["standard", "length"] = "standard"
    """Standardise each channel; or only scale each feature set, as a whole, to the size of I3D's features."""

    learning_rate: PositiveFloat
    warm_up: NonNegativeInt = 0
    """The steps over which the rate rises to that."""
    clip_norm: PositiveFloat | None = None
    """The longest that the gradient may be."""
    weight_decay: NonNegativeFloat
    average: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The decay of a moving average of the weights, which is then what is kept."""
    steps: PositiveInt | None = None
    """None makes `passes` over every crop of every video, within `min_steps` and `max_steps`."""
    passes: PositiveFloat
    min_steps: PositiveInt = 50
    max_steps: PositiveInt

    select: Literal["last", "val", "test"] = "last"
    """Keep the last weights, or those that did best on a split."""
    select_every: PositiveInt = 50
    select_by: Literal["auc", "ap", "pr_auc"] = "auc"
    """Where that split has no frame labels, `video_auc` decides."""

    label_kernel: Annotated[PositiveInt, AfterValidator(_odd)] = 5
    label_threshold: Literal["median", "mean"] = "median"
    """How a teacher's scores are smoothed, and then cut into pseudo labels."""

    window: Annotated[int, Field(ge=8)] | None = 512
    """Longer videos are scored in overlapping windows of this many snippets. None scores them whole."""


def resolve_settings(model: str, preset: str | None, config: Mapping[str, Any]) -> tuple[Record, TrainingSettings]:
    """The model's defaults, under its `preset`, under the `model` and `training` tables of `config`."""
    kind = find_model(model)
    unknown = [
        key for key, table in config.items() if key not in ("model", "training") or not isinstance(table, Mapping)
    ]
    refuse_any("Settings go in the tables [model] and [training], unlike:", unknown)
    defaults = [next(iter(each.PRESETS.values())) for each in (Model, kind)]
    tables = merge(*defaults, look_up(f"{model} preset", preset, kind.PRESETS) if preset else {}, config)
    return (
        kind.Settings.parse(tables.get("model", {}), f"[model] for {model}"),
        TrainingSettings.parse(tables["training"], "[training]"),
    )
