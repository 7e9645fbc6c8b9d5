"""What a run is made from. Two runs with the same record are the same run."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from ..core.identity import Fingerprint
from ..core.records import StoredRecord
from ..models import Model, code_of, find_model
from ..models.vadhoi.settings import FORMAT_1
from ..store import Recipe
from .lessons import Teaching
from .settings import TrainingSettings

Sources = Mapping[str, Sequence[Fingerprint]]


class RunRecord(StoredRecord):
    FORMAT: ClassVar[int] = 2

    model: str
    model_settings: dict[str, Any]
    training: TrainingSettings | None
    """None for a run that only corrects the untrained scorer."""
    seed: int
    features: list[str]
    recipes: list[Recipe]
    teacher: str | None = None
    videos: dict[str, list[Fingerprint]]
    """The id of each video that it learnt from, with a fingerprint for each feature set."""
    labels: str
    """A hash of those videos' labels."""
    calibrated_on: dict[str, list[Fingerprint]] = {}  # noqa: RUF012
    selected_on: dict[str, list[Fingerprint]] = {}  # noqa: RUF012
    context: str | None = None
    """A hash of whatever else it reads of those videos in the manifest. Format 1 lacks it."""
    threshold: float = 0.5
    """From normal videos that the weights did not see, if there were any."""
    categories: list[str] = []  # noqa: RUF012
    kept_step: int | None = None
    made_with: dict[str, str] = {}  # noqa: RUF012
    code: str | None = None
    """For a model of the user's own, a hash of its code; or empty, if its source could not be had."""
    teaching: Teaching | None = None
    """If it has learnt from verdicts."""

    @classmethod
    def migrate(cls, values: dict[str, Any]) -> dict[str, Any]:
        videos = {name: list(map(Fingerprint, samples)) for name, samples in values.get("videos", {}).items()}
        implied = FORMAT_1 if values.get("model") == "vadhoi" else {}
        return values | {"videos": videos, "model_settings": implied | values.get("model_settings", {})}

    @property
    def method(self) -> str:
        """All of it that does not follow from the seed."""
        own = {"seed", "threshold", "kept_step", "made_with", "context", "calibrated_on", "selected_on", "videos"}
        return repr([self.model_dump(exclude=own), sorted(self.videos), sorted(self.selected_on)])

    @property
    def has_other_code(self) -> bool:
        """Than its model has now."""
        return self.code is not None and self.code != code_of(self.model)

    def build_model(self) -> Model:
        kind = find_model(self.model)
        return kind([recipe.width for recipe in self.recipes], kind.Settings.parse(self.model_settings, "the run"))

    def setting_differences(self, other: Self) -> list[str]:
        lines = [
            f"{key}: {getattr(self, key)!r}, not {getattr(other, key)!r}"
            for key in ("model", "seed", "features")
            if getattr(self, key) != getattr(other, key)
        ]
        if self.teaching or other.teaching or not (self.training and other.training):
            return [*lines, "lessons from verdicts"]
        if self.model == other.model and self.code != other.code:
            return [*lines, "other code for its model"]
        if self.model == other.model and self.code == "":
            return [*lines, "perhaps other code for its model, which is in no file"]
        if self.model == other.model:
            ours, theirs = (
                find_model(self.model).Settings.parse(each.model_settings, "the run") for each in (self, other)
            )
            lines += ours.differences(theirs)
        return lines + self.training.differences(other.training)

    def differences(self, other: Self) -> list[str]:
        known = None not in (self.context, other.context)
        same = {
            "teacher": self.teacher == other.teacher,
            "recipes": self.recipes == other.recipes,
            "training videos": _same_videos(self.videos, other.videos),
            "labels": self.labels == other.labels,
            "normal val videos": not known or _same_videos(self.calibrated_on, other.calibrated_on),
            "videos to select on": not known or _same_videos(self.selected_on, other.selected_on),
            "lengths, groups, categories or labels to select by": not known or self.context == other.context,
        }
        return self.setting_differences(other) + [f"other {name}" for name, equal in same.items() if not equal]


def _same_videos(ours: Sources, theirs: Sources) -> bool:
    return ours.keys() == theirs.keys() and all(all(map(Fingerprint.matches, ours[n], theirs[n])) for n in ours)
