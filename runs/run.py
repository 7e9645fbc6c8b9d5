"""A run: a trained model with all that is needed to use it and to trust it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import safetensors.torch
from torch import Tensor

from ..core.errors import VadError
from ..core.files import prepare_folder, write_bytes
from ..data_manifests.tables import read_table, write_table
from ..models import Model
from ..models.checkpoints import load_strictly, read_checkpoint
from ..models.published import load_published
from .folder import RunFolder
from .record import RunRecord
from .scaling import Scaling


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
    categories: Mapping[str, Tensor] = field(default_factory=dict)
    """For each, the weights of a linear function of scaled features, and then its constant."""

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
        folder = RunFolder(path)
        if not folder.record.is_file():
            raise VadError(f"{path} is not a finished run. Make one, or go on with one, with vad-train.")
        record = RunRecord.load(folder.record)
        model, state = record.build_model(), read_checkpoint(folder.weights)
        scaling = Scaling(state.pop("scaling.offset"), state.pop("scaling.scale"))
        categories = {name: state.pop(f"category.{number}") for number, name in enumerate(record.categories)}
        load_strictly(model, state)
        rows = read_table(folder.log, ["step"]).parse(lambda cells: {k: float(v) for k, v in cells.items()})
        return cls(record.model, model.eval(), scaling, record, list(rows.values()), path, categories)

    def write(self, path: Path) -> None:
        """Into an empty folder."""
        assert self.record
        state = {**self.model.state_dict(), "scaling.offset": self.scaling.offset, "scaling.scale": self.scaling.scale}
        state |= {f"category.{number}": each.clone() for number, each in enumerate(self.categories.values())}
        weights = safetensors.torch.save({key: value.cpu().contiguous() for key, value in state.items()})
        folder = RunFolder(prepare_folder(path))
        write_bytes(folder.weights, weights)
        columns = list(dict.fromkeys(column for row in self.log for column in row))
        write_table(folder.log, columns, ([row.get(column) for column in columns] for row in self.log))
        self.record.save(folder.record)

    @property
    def threshold(self) -> float:
        return self.record.threshold if self.record else 0.5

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
