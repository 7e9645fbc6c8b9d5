"""A run: a trained model with all that is needed to use it and to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import safetensors.torch

from ..core.checkpoints import load_strictly, read_checkpoint
from ..core.errors import VadError, look_up
from ..core.files import prepare_folder, write_bytes
from ..core.records import StoredRecord
from ..core.tables import read_table, write_table
from ..models import MODELS, Model
from ..models.published import load_published
from ..store import Recipe
from .scaling import Scaling
from .settings import TrainingSettings

RECORD_FILE = "run.json"
WEIGHTS_FILE = "weights.safetensors"
LOG_FILE = "log.csv"
CALIBRATION_FILE = "calibration.csv"


class RunRecord(StoredRecord):
    model: str
    model_settings: dict[str, Any]
    training: TrainingSettings
    seed: int
    features: list[str]
    recipes: list[Recipe]
    teacher: str | None = None
    videos: dict[str, list[str]]
    """The id of each video that it learnt from, with a fingerprint for each feature set."""
    labels: str
    """A hash of those videos' labels."""
    kept_step: int | None = None
    made_with: dict[str, str] = {}  # noqa: RUF012

    def build_model(self) -> Model:
        kind = look_up("model", self.model, MODELS)
        settings = kind.Settings.parse(self.model_settings, RECORD_FILE)
        return kind([recipe.width for recipe in self.recipes], settings)


@dataclass(frozen=True)
class Run:
    name: str
    """The model's, in the registry."""
    model: Model
    scaling: Scaling
    record: RunRecord | None = None
    """None for a published checkpoint, which says nothing of its features or its training."""
    log: Sequence[dict[str, float]] = field(default_factory=list)
    path: Path | None = None

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """A run's folder, or the file of a published DTCL or RTFM checkpoint. Nothing is unpickled."""
        path = Path(path)
        if path.is_file():
            state = read_checkpoint(path)
            try:
                name, width, model = load_published(state)
            except VadError as error:
                raise VadError(f"{path} cannot be loaded. {error}") from None
            return cls(name, model.eval(), Scaling.identity(width), path=path)
        if not (path / RECORD_FILE).is_file():
            raise VadError(f"{path} is not a finished run. Make one, or go on with one, with vad-train.")
        record = RunRecord.load(path / RECORD_FILE)
        model, state = record.build_model(), read_checkpoint(path / WEIGHTS_FILE)
        scaling = Scaling(state.pop("scaling.offset"), state.pop("scaling.scale"))
        load_strictly(model, state)
        rows = read_table(path / LOG_FILE, ["step"]).parse(lambda cells: {k: float(v) for k, v in cells.items()})
        return cls(record.model, model.eval(), scaling, record, list(rows.values()), path)

    def save(self, folder: Path) -> None:
        """The record goes last: a folder that has one holds a whole run."""
        assert self.record
        state = {**self.model.state_dict(), "scaling.offset": self.scaling.offset, "scaling.scale": self.scaling.scale}
        weights = safetensors.torch.save({key: value.cpu().contiguous() for key, value in state.items()})
        (prepare_folder(folder) / RECORD_FILE).unlink(missing_ok=True)
        write_bytes(folder / WEIGHTS_FILE, weights)
        columns = list(dict.fromkeys(column for row in self.log for column in row))
        write_table(folder / LOG_FILE, columns, ([row.get(column) for column in columns] for row in self.log))
        self.record.save(folder / RECORD_FILE)

    @property
    def selection(self) -> str:
        """How the weights were chosen, in words for every output."""
        if not self.record:
            return "published checkpoint; its authors chose it on the test split"
        return {
            "last": "averaged weights" if self.record.training.average else "last step",
            "val": f"step {self.record.kept_step}, the best on the validation split",
            "test": f"step {self.record.kept_step}, SELECTED ON THE TEST SPLIT, so test figures are optimistic",
        }[self.record.training.select]
