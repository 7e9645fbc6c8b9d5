"""The options that vad-detect and vad-watch share, and the detector that they make."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from .. import extract, workflows
from ..core.command import named_files
from ..core.errors import VadError

if TYPE_CHECKING:
    from ..data_manifests.cameras import Cameras

Model = Annotated[Path | None, Option(help="A run. [default: the untrained, prompt-based scorer]")]
OnlyPrompts = Annotated[bool, Option("--only-prompts", help="Look for those alone, not the built-in anomalies.")]
NormalPrompt = Annotated[list[str] | None, Option(metavar="TEXT", help="Describe something that is normal here.")]
CamerasFile = Annotated[
    Path | None, Option(help="Zones, prompts and thresholds by camera. [default: OUT/cameras.toml]")
]
Threshold = Annotated[float | None, Option(min=0, max=1, help="The score to exceed. [default: the detector's own]")]
Rate = Annotated[float | None, Option(help="Set the threshold by this rate, and save it.")]
Calibrate = Annotated[
    Path | None, Option(help="Normal footage to measure that rate on. [default: the run's val videos]")
]
Fps = Annotated[
    float | None, Option(help="The rate of folders of frames, and of files whose times are absent or wrong.")
]
KeepGb = Annotated[float, Option(min=0, help="Past this, the oldest clips and pictures go, but none with a verdict.")]


@dataclass(frozen=True)
class DetectorOptions:
    out: Path
    model: Path | None
    prompts: list[str]
    normal_prompts: list[str]
    only_prompts: bool
    cameras: Path | None
    rule: dict[str, float | None]
    false_alarms_per_hour: float | None
    calibrate: Path | None
    every_snippet: bool
    fps: float | None
    weights: list[str] | None

    def check(self) -> "Cameras":
        """All that can be refused without loading a network."""
        if self.model and (self.prompts or self.normal_prompts or self.only_prompts):
            raise VadError("Prompts are for the untrained scorer, so they cannot go with --model.")
        if self.false_alarms_per_hour is not None and "threshold" in self._given:
            raise VadError("Give --threshold or --false-alarms-per-hour, not both.")
        if self.calibrate and self.false_alarms_per_hour is None:
            raise VadError("--calibrate needs --false-alarms-per-hour.")
        from ..data_manifests.cameras import Cameras
        from ..data_manifests.values import checked_fps
        from ..detect import EventRule
        from ..detect.thresholds import check_rate

        EventRule.parse(self._given, "the options")
        checked_fps(self.fps)
        if self.false_alarms_per_hour is not None:
            check_rate(self.false_alarms_per_hour)
        file = self.cameras or self.out / "cameras.toml"
        cameras = Cameras.load(file) if self.cameras or file.exists() else Cameras()
        if self.only_prompts and not (self.prompts or any(camera.prompts for camera in cameras.cameras.values())):
            raise VadError("--only-prompts needs a --prompt.")
        return cameras.without_thresholds() if "threshold" in self._given else cameras

    def detector(self, cameras: "Cameras", options: "extract.ExtractOptions") -> "workflows.Detector":
        how: dict[str, Any] = {"every_snippet": self.every_snippet, "weights": named_files(self.weights)}
        if self.model:
            detector = workflows.Detector.load(self.model, options=options, **how)
        else:
            detector = workflows.Detector.untrained(
                self.prompts, self.normal_prompts, only_prompts=self.only_prompts, options=options, **how
            )
            detector.keep_threshold_in(self.out)
        detector.rule, detector.fps, detector.cameras = detector.rule.model_copy(update=self._given), self.fps, cameras
        return detector

    @property
    def _given(self) -> dict[str, float]:
        return {name: value for name, value in self.rule.items() if value is not None}
