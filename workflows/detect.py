"""From any video to events."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from ..core.device import Compute
from ..core.errors import VadError, refuse_any
from ..core.outputs import PAGE_MARK, Output, table_mark
from ..core.progress import counted, log, print_table, printable, progress_bar
from ..data_manifests import Video
from ..data_manifests.survey import Survey, find_videos
from ..data_manifests.tables import write_table
from ..data_manifests.values import checked_fps
from ..detect import Event, EventRule, EventTracker, ModelScorer, PromptScorer, Scores, calibrate
from ..detect.thresholds import check_rate
from ..evaluate import prompt_scorer, read_scores, refuse_leaks, score_pieces, score_videos, write_scores
from ..evaluate.score_files import COLUMNS
from ..extract import ExtractOptions, Extractor, Target, WeightFiles, extract_features, plan_targets, target_for
from ..reports.detection import CLIPS_FOLDER, write_detection_report
from ..reports.page import time_of
from ..runs import Run, RunFolder
from ..store import Streams, Summary

EVENT_COLUMNS = (
    "video",
    "start_seconds",
    "end_seconds",
    "peak_score",
    "peak_seconds",
    "start_frame",
    "end_frame",
    "guess",
)
EVENTS_PRINTED = 20
FINDINGS = Output(
    "vad-detect",
    {
        "report.html": PAGE_MARK + rb".*<title>[\d,]+ events? in",
        "events.csv": table_mark(*EVENT_COLUMNS),
        "scores.csv": table_mark(*COLUMNS),
        f"{CLIPS_FOLDER}/event-[0-9][0-9][0-9].mp4": rb".{4}ftypisom",
    },
)


@dataclass(frozen=True)
class Detection:
    events: list[Event]
    """The highest peak first."""
    scores: dict[str, Scores]
    """By path, for each video that could be read."""
    summary: Summary
    """Its `failed` and `damaged` name the others."""
    rule: EventRule
    scorer: str
    fps: float | None = None

    def save(self, folder: Path | str) -> Path:
        """Write `events.csv`, `scores.csv`, `report.html` and its clips, and return the report's path."""
        folder = Path(folder)
        with FINDINGS.reserve(folder, map(Path, self.scores)), FINDINGS.replace(folder) as stage:
            write_table(stage / "events.csv", EVENT_COLUMNS, map(_row, self.events))
            write_scores(stage / "scores.csv", self.scores)
            write_detection_report(
                stage, folder, self.events, self.scores, self.summary, self.rule, self.scorer, self.fps
            )
        return folder / "report.html"

    def print(self) -> None:
        rows = [
            (e.video, time_of(e.start_seconds), time_of(e.end_seconds), f"{e.peak_score:.2f}", e.guess or "")
            for e in self.events[:EVENTS_PRINTED]
        ]
        title = f"{counted(len(self.events), 'event')} in {counted(len(self.scores), 'video')}, by {self.scorer}"
        print_table(title, ["Video", "Start", "End", "Peak", "Guess"], rows)


class Detector:
    """Make one with `load` or `untrained`. Its networks stay loaded between calls."""

    def __init__(self, scorer: ModelScorer | PromptScorer, targets: Sequence[Target], options: ExtractOptions) -> None:
        self.rule = EventRule()
        self.fps: float | None = None
        """The rate of videos whose timestamps are absent or implausible."""
        self._scorer, self._options = scorer, options
        self._run = scorer.run if isinstance(scorer, ModelScorer) else None
        # Named by recipe, so that one cache serves any number of models.
        self._streams = [
            hashlib.sha256(target.recipe.model_dump_json().encode()).hexdigest()[:16] for target in targets
        ]
        self._targets = list(
            {name: replace(t, name=name) for name, t in zip(self._streams, targets, strict=True)}.values()
        )

    @classmethod
    def load(
        cls, run: Path | str, *, weights: WeightFiles | None = None, options: ExtractOptions | None = None
    ) -> Self:
        """A trained run. Videos are extracted with its own recipes."""
        loaded, options = Run.load(run), options or ExtractOptions()
        if not loaded.record:
            raise VadError(f"{run} is a published checkpoint, whose features cannot be made here. Use vad-eval.")
        targets = [target_for("", recipe, weights) for recipe in loaded.record.recipes]
        return cls(ModelScorer(loaded, Compute.choose(options.device).device), targets, options)

    @classmethod
    def untrained(
        cls, prompts: Sequence[str] = (), *, weights: WeightFiles | None = None, options: ExtractOptions | None = None
    ) -> Self:
        """CLIP's text side, on the built-in descriptions of anomalies and on `prompts`."""
        targets = plan_targets(["clip"], crops=1, weights=weights)
        return cls(prompt_scorer(targets[0], prompts), targets, options or ExtractOptions())

    def calibrate(
        self, false_alarms_per_hour: float, normal: Path | str | None = None, *, cache: Path | None = None
    ) -> float:
        """Set and return the threshold that gives that rate on `normal` footage, or on the run's own."""
        check_rate(false_alarms_per_hour)
        if normal:
            with self._features([normal], cache) as (streams, videos, summary):
                refuse_any(
                    "These videos cannot serve for calibration:", [f"{k}: {v}" for k, v in summary.failed.items()]
                )
                if self._run and self._run.record:
                    refuse_leaks(self._run.record.videos, videos, streams.inventory(videos).fingerprints)
                scores = score_videos(self._scorer, streams, videos)
        elif self._run and self._run.path and RunFolder(self._run.path).calibration.exists():
            scores = read_scores(RunFolder(self._run.path).calibration)
        else:
            raise VadError(
                "There is no held-out normal footage to calibrate on. Give some with --calibrate DIR, "
                "or train on a manifest that has val videos (vad-manifest folder --val 0.2)."
            )
        self.rule = calibrate(scores.values(), false_alarms_per_hour, self.rule)
        log.info("The threshold for %g false alarms an hour is %.6g.", false_alarms_per_hour, self.rule.threshold)
        return self.rule.threshold

    def detect(self, *paths: Path | str, cache: Path | None = None) -> Detection:
        """Events in video files, and in all the videos under folders.

        Features are kept in `cache` if one is given, so that a second look at a video costs almost nothing.
        """
        scores, events = {}, []
        with (
            self._features(paths, cache) as (streams, videos, summary),
            progress_bar("Scoring", len(videos), "videos") as progress,
        ):
            for name in (video.video_id for video in videos):
                tracker, pieces = EventTracker(name, self.rule, getattr(self._scorer, "guess", None)), []
                for piece in score_pieces(self._scorer, streams, name):
                    events += tracker.push(piece)
                    pieces.append(replace(piece, readings=None))
                events += tracker.finish()
                scores[name] = Scores.join(pieces)
                progress.update()
        scorer = f"{self._run.name} ({self._run.selection})" if self._run else "untrained prompts"
        return Detection(
            sorted(events, key=lambda event: -event.peak_score), scores, summary, self.rule, scorer, self.fps
        )

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self._targets, self._options)

    @contextmanager
    def _features(
        self, paths: Sequence[Path | str], cache: Path | None
    ) -> Iterator[tuple[Streams, list[Video], Summary]]:
        """The store, the videos that could be read into it, and what became of the others."""
        survey = find_footage(paths)
        replace(survey, missed={}).report()
        videos = [Video(path, str(path), fps=checked_fps(self.fps)) for path in survey.videos]
        with nullcontext(cache) if cache else tempfile.TemporaryDirectory(prefix="vad-") as store:
            summary = extract_features(
                videos, store, self._targets, self._options, replace=True, extractor=self._extractor
            )
            summary.failed |= {video.video_id: "no such file" for video in videos if not video.path.exists()}
            summary.failed |= {printable(path): cause for path, cause in survey.missed.items()}
            yield (Streams(store, self._streams), [v for v in videos if v.video_id not in summary.failed], summary)


def _row(event: Event) -> list[object]:
    """People read this file, so its times stop at the millisecond."""
    values = {column: getattr(event, column) for column in EVENT_COLUMNS}
    return [round(value, 3) if column.endswith("_seconds") else value for column, value in values.items()]


def find_footage(paths: Sequence[Path | str]) -> Survey:
    survey = find_videos(*map(Path, paths))
    if not survey.videos:
        survey.report()
        raise VadError(f"There are no videos under {', '.join(map(printable, paths))}.")
    return survey
