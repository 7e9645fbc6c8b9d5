"""The models by name: ours, and users' own."""

import inspect
from collections.abc import Sequence

import torch

from ..core import plugins
from ..core.code import code_hash
from ..core.errors import VadError
from ..core.records import Record
from .base import Model, Output
from .contrast import Contrast
from .dtcl import Dtcl
from .rtfm import Rtfm
from .vadhoi import Vadhoi

MODELS: dict[str, type[Model]] = {"contrast": Contrast, "dtcl": Dtcl, "rtfm": Rtfm, "vadhoi": Vadhoi}
DEFAULT_MODEL = "contrast"


def find_model(name: str) -> type[Model]:
    kind = plugins.find("model", name, MODELS)
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise VadError(f"{name} is not a subclass of vad.models.Model.")
    if inspect.isabstract(kind):
        raise VadError(f"{name} lacks {' and '.join(sorted(kind.__abstractmethods__))}.")
    return kind


def model_name(model: str | type[Model]) -> str:
    """Of one that the user has given: what a run calls it."""
    if isinstance(model, str):
        return plugins.admit(model)
    return next((name for name, kind in MODELS.items() if kind is model), f"{model.__module__}:{model.__name__}")


def code_of(name: str) -> str | None:
    """A hash of a user's model, so that a run is not taken for that of an edited one."""
    return None if name in MODELS else code_hash(find_model(name))


def outline(name: str, widths: Sequence[int], settings: Record, rows: int) -> Model:
    """The model at the least cost. Ours have no storage for their weights. A user's own is tried on so many rows."""
    if name in MODELS:
        with torch.device("meta"):
            return MODELS[name](widths, settings)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        model = find_model(name)(widths, settings).eval()
        output = model(torch.randn(2, rows, sum(widths)))
        try:
            model(torch.randn(1, rows + 1, sum(widths)))
        except (RuntimeError, IndexError) as error:
            raise VadError(f"{name} must take any number of rows, as videos have, but on {rows + 1}: {error}") from None
    if not isinstance(output, Output):
        raise VadError(f"The forward of {name} must return Output(logits, embedding).")
    logits, embedding = tuple(output.logits.shape), tuple(getattr(output.embedding, "shape", ()))
    if not logits == embedding[:-1] == (2, rows):
        raise VadError(
            f"For 2 sequences of {rows} rows, {name} must give logits of (2, {rows}) and an embedding of "
            f"(2, {rows}, channels), but it gives {logits} and {embedding}."
        )
    return model
