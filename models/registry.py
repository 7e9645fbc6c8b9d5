"""The models by name: ours, and users' own."""

import inspect

from ..core import plugins
from ..core.errors import VadError
from .base import Model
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
    """A hash of the file of a user's model, so that a run is not taken for that of an edited one."""
    return None if name in MODELS else plugins.code_hash(inspect.getmodule(find_model(name)))
