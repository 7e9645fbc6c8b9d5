"""A run: a trained model with all that is needed to use it and to trust it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from ..core.errors import VadError
from ..core.files import prepare_folder, write_bytes
from ..core.progress import counted, log
from ..data_manifests.tables import read_table, write_table
from ..models import Model
from ..models.checkpoints import load_strictly, read_checkpoint, serialised
from ..models.published import load_published
from .folder import RunFolder
from .lessons import UNTRAINED, Lessons
from .record import RunRecord
from .scaling import Scaling


@dataclass(frozen=True)
class Run:
    name: str
    """The model's, in the registry."""
    model: Model | None
    """None if it only corrects the untrained scorer."""
    scaling: Scaling
    record: RunRecord | None = None
    """None for a published checkpoint, which says nothing of its features or its training."""
    log: Sequence[dict[str, float]] = field(default_factory=list)
    path: Path | None = None
    categories: Mapping[str, Tensor] = field(default_factory=dict)
    """For each, the weights of a linear function of scaled features, and then its constant."""
    lessons: Lessons | None = None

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
        state = read_checkpoint(folder.weights)
        scaling = Scaling(state.pop("scaling.offset"), state.pop("scaling.scale"))
        lessons = Lessons(*(state.pop(f"lesson.{n}").numpy() for n in Lessons._fields)) if record.teaching else None
        if record.model == UNTRAINED:
            return cls(record.model, None, scaling, record, path=path, lessons=lessons)
        categories = {name: state.pop(f"category.{number}") for number, name in enumerate(record.categories)}
        if record.has_other_code:
            log.warning("The code of %s has changed since %s was trained, and so may its scores.", record.model, path)
        load_strictly(model := record.build_model(), state)
        rows = read_table(folder.log, ["step"]).parse(lambda cells: {k: float(v) for k, v in cells.items()})
        return cls(record.model, model.eval(), scaling, record, list(rows.values()), path, categories, lessons)

    def write(self, path: Path) -> None:
        """Into an empty folder."""
        assert self.record
        state = {"scaling.offset": self.scaling.offset, "scaling.scale": self.scaling.scale}
        state |= self.model.state_dict() if self.model else {}
        state |= {
            f"lesson.{n}": torch.tensor(each) for n, each in zip(Lessons._fields, self.lessons or (), strict=False)
        }
        state |= {f"category.{number}": each for number, each in enumerate(self.categories.values())}
        weights = serialised(state)
        folder = RunFolder(prepare_folder(path))
        write_bytes(folder.weights, weights)
        columns = list(dict.fromkeys(column for row in self.log for column in row))
        if self.model:
            write_table(folder.log, columns, ([row.get(column) for column in columns] for row in self.log))
        self.record.save(folder.record)

    @property
    def label(self) -> str | None:
        """Its folder's name, with those above it for as long as they say little."""
        parts = self.path.resolve().parts[::-1] if self.path else ()
        vague = len(list(takewhile(re.compile(r"last|teacher|run|seed\W?\d+|\d+").fullmatch, parts)))
        return "/".join(parts[: min(vague + 1, len(self.path.parts))][::-1]) if self.path else None

    @property
    def threshold(self) -> float:
        return self.record.threshold if self.record else 0.5

    @property
    def selection(self) -> str:
        """How the weights were chosen, in words for every output."""
        if not self.record:
            return "published checkpoint; its authors chose it on the test split"
        words = []
        if training := self.record.training:
            chosen = {
                "last": "averaged weights" if training.average else "last step",
                "val": f"step {self.record.kept_step}, the best on the validation split",
                "test": f"step {self.record.kept_step}, SELECTED ON THE TEST SPLIT, so test figures are optimistic",
            }
            words.append(chosen[training.select])
        if teaching := self.record.teaching:
            words.append(f"corrected by {counted(len(teaching.verdicts), 'verdict')}")
        return ", ".join(words)

    @property
    def selected_on_test(self) -> bool:
        return not self.record or bool(self.record.training and self.record.training.select == "test")
