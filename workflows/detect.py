"""From any video to events."""

import hashlib
import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Self

from ..core.device import Compute
from ..core.errors import VadError, refuse_any
from ..core.identity import sha256
from ..core.progress import log, printable, progress_bar
from ..data_manifests import Video
from ..data_manifests.cameras import Camera, Cameras, Recording
from ..data_manifests.media import size_of
from ..data_manifests.recordings import unbroken_recordings
from ..data_manifests.survey import Survey, find_videos
from ..data_manifests.values import checked_fps
from ..detect import UNTRAINED_RULE, Detects, Event, EventRule, EventTracker, Scores, calibrate, untaught_logits
from ..detect.thresholds import check_rate
from ..evaluate import prompt_scorer, read_scores, refuse_leaks, rule_of, run_scorers, score_pieces
from ..extract import ExtractOptions, Extractor, Target, WeightFiles, extract_features, plan_targets, target_for
from ..findings import Footage, Setup
from ..runs import Calibration, Prompts, Run, RunFolder
from ..store import Streams, Summary
from .detection import Detection
from .scored import Scored
from .sequences import FileSequence

UNTRAINED_BACKBONE = "clip-b32"
SAVED = {"threshold", "smoothing", "gap"}

Scorers = Callable[[str, Prompts], Detects]
"""By a camera's name and prompts."""


class _Scratch:
    """A folder that goes when nothing refers to this any more."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="vad-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class _Extracted:
    streams: Streams
    videos: dict[str, Video]
    sequences: list[FileSequence]
    """Of the videos that could be read."""
    summary: Summary
    scratch: _Scratch | None


class Detector:
    """Make one with `load` or `untrained`. Its networks stay loaded between calls."""

    def __init__(
        self, scorers: Scorers, targets: Sequence[Target], options: ExtractOptions, origin: Run | Prompts
    ) -> None:
        self._scorers, self.options, self._origin = scorers, options, origin
        self._run = run = origin if isinstance(origin, Run) else None
        self.rule = rule_of(run) if run else UNTRAINED_RULE
        self.name = f"{run.name} ({run.selection})" if run else "untrained prompts"
        self.cameras = Cameras()
        self.fps: float | None = None
        """The rate of videos whose timestamps are absent or implausible."""
        self._home: Path | None = None
        self.targets = [_named_by_recipe(target) for target in targets]
        (motion,) = plan_targets(
            ["motion"], crops="motion", fps=targets[0].recipe.rate, every_snippet=not targets[0].recipe.skips_still
        )
        self.motion = _named_by_recipe(motion)

    @classmethod
    def load(
        cls,
        run: Path | str,
        *,
        every_snippet: bool = False,
        weights: WeightFiles | None = None,
        options: ExtractOptions | None = None,
    ) -> Self:
        """A trained run, with its own threshold. Videos are extracted with its own recipes."""
        loaded, options = Run.load(run), options or ExtractOptions()
        if not loaded.record:
            raise VadError(f"{run} is a published checkpoint, whose features cannot be made here. Use vad-eval.")
        recipes = [r.model_copy(update={"skips_still": False}) if every_snippet else r for r in loaded.record.recipes]
        targets = [target_for("", recipe, weights) for recipe in recipes]
        detector = cls(run_scorers(loaded, Compute.choose(options.device).device, weights), targets, options, loaded)
        detector.keep_threshold_in(run)
        return detector

    @classmethod
    def untrained(
        cls,
        prompts: Sequence[str] = (),
        normal_prompts: Sequence[str] = (),
        *,
        only_prompts: bool = False,
        every_snippet: bool = False,
        weights: WeightFiles | None = None,
        options: ExtractOptions | None = None,
    ) -> Self:
        """CLIP's text side, on the built-in descriptions and on the prompts. Weights for `clip` choose that network."""
        backbone = "clip" if "clip" in (weights or {}) else UNTRAINED_BACKBONE
        targets = plan_targets([backbone, "motion"], crops="motion", every_snippet=every_snippet, weights=weights)

        own = Prompts(prompts=tuple(prompts), normal_prompts=tuple(normal_prompts), only_prompts=only_prompts)
        scorer = cache(partial(prompt_scorer, targets[0], own))
        scorer(Prompts())  # Bad prompts are refused before any work.
        return cls(lambda _, more: scorer(more), targets, options or ExtractOptions(), own)

    @property
    def setup(self) -> Setup:
        """What findings keep of it."""
        origin, weights, file = self._origin, self.targets[0].weights.path, self.cameras.file
        facts: dict[str, object] = {"prompts": origin}
        if isinstance(origin, Run) and origin.record and origin.path:
            trained = origin.record.teaching.corrects if origin.record.teaching else self._identity
            facts = (
                {"run": str(origin.path.resolve()), "trained": trained}
                if origin.model
                else {"prompts": origin.record.model_settings}
            )
        facts |= {"weights": weights and str(weights), "cameras": file and str(file.resolve())}
        recipes = [target.recipe for target in self.targets]
        return Setup.model_validate({"name": self.name, "recipes": recipes, "rule": self.rule, **facts})

    def keep_threshold_in(self, folder: Path | str) -> None:
        """Take this scorer's calibrated threshold from that folder, and save later ones there."""
        self._home = Path(folder)
        if saved := Calibration.find(self._home, self._identity):
            self.rule = self.rule.model_copy(update=saved.rule)
            log.info(
                "%s keeps a threshold of %.6g, for %g false alarms an hour.",
                folder,
                saved.threshold,
                saved.false_alarms_per_hour,
            )

    def calibrate(
        self, false_alarms_per_hour: float, normal: Path | str | None = None, *, cache: Path | None = None
    ) -> float:
        """Set, save and return the threshold that gives that rate on `normal` footage, or on the run's own."""
        check_rate(false_alarms_per_hour)
        if normal:
            found = self._features([normal], cache)
            refuse_any(
                "These videos cannot serve for calibration:", [f"{k}: {v}" for k, v in found.summary.failed.items()]
            )
            if self._run and self._run.record:
                videos = list(found.videos.values())
                refuse_leaks(self._run.record.videos, videos, found.streams.inventory(videos).fingerprints)
            scores = [self._follow(sequence, found.streams)[0] for sequence in found.sequences]
        elif self._run and self._run.path and RunFolder(self._run.path).calibration.exists():
            scores = list(read_scores(RunFolder(self._run.path).calibration).values())
        else:
            raise VadError(
                "There is no held-out normal footage to calibrate on. Give some with --calibrate DIR, "
                "or train on a manifest that has val videos (vad-manifest folder --val 0.2)."
            )
        self.rule = calibrate(scores, false_alarms_per_hour, self.rule)
        log.info("The threshold for %g false alarms an hour is %.6g.", false_alarms_per_hour, self.rule.threshold)
        if self._home:
            try:
                rule = self.rule.model_dump(include=SAVED)
                Calibration(scorer=self._identity, false_alarms_per_hour=false_alarms_per_hour, **rule).keep(self._home)
            except OSError as error:
                log.warning("It cannot be saved in %s (%s), so give it with --threshold.", self._home, error.strerror)
        return self.rule.threshold

    def detect(self, *paths: Path | str, cache: Path | None = None) -> Detection:
        """Events in video files, and in all the videos under folders.

        Features are kept in `cache` if one is given, so that a second look at a video costs almost nothing.
        """
        scores, events, footage = dict[str, Scores](), {}, dict[str, Footage]()
        found = self._features(paths, cache)
        with progress_bar("Scoring", len(found.videos), "videos") as progress:
            for sequence in found.sequences:
                joined, events[sequence] = self._follow(sequence, found.streams)
                scores |= sequence.split(joined)
                following, threshold = None, self.rule_for(sequence.recordings[0]).threshold
                for name, timeline in zip(sequence.names[::-1], sequence.timelines[::-1], strict=True):
                    following = footage[name] = Footage(Path(name), self.fps, timeline.duration, threshold, following)
                progress.update(len(sequence.names))
            # A run's own recipes may not say where things move, which is then found only where it is needed.
            peaks = {s.names[s.file_at(event.peak_seconds)] for s, own in events.items() for event in own}
            store, motion = found.streams.store, self.motion
            if motion not in self.targets:
                extract_features(
                    [found.videos[name] for name in sorted(peaks)], store, [motion], self.options, replace=True
                )
            boxes = Streams(store, [motion.name])
            placed = [sequence.place(event, boxes) for sequence, own in events.items() for event in own]
        scores = {name: scores[name] for name in found.videos if name in scores}
        recordings = {str(each.path): each for sequence in found.sequences for each in sequence.recordings}
        scored = Scored(self.setup, found.streams, recordings, self.fps, found.scratch)
        placed.sort(key=lambda event: -event.peak_score)
        return Detection(placed, scores, found.summary, self.rule, self.name, footage, scored)

    def _follow(self, sequence: FileSequence, streams: Streams) -> tuple[Scores, list[Event]]:
        """The one reading that the scores keep is their logit before any lessons."""
        first, pieces, events = sequence.recordings[0], [], []
        scorer = self.scorer_for(first.camera, first.settings)
        tracker = EventTracker("", self.rule_for(first), scorer.guess)
        for piece in score_pieces(scorer, streams, sequence.parts):
            events += tracker.push(piece)
            pieces.append(replace(piece, readings=untaught_logits(scorer, piece)[:, None]))
        return Scores.join(pieces), events + tracker.finish()

    def scorer_for(self, camera: str, settings: Camera) -> Detects:
        return self._scorers(camera, Prompts(prompts=settings.prompts, normal_prompts=settings.normal_prompts))

    def rule_for(self, recording: Recording) -> EventRule:
        threshold = recording.settings.threshold
        return self.rule if threshold is None else self.rule.model_copy(update={"threshold": threshold})

    @cached_property
    def _identity(self) -> str:
        if self._run and self._run.path:
            return sha256(RunFolder(self._run.path).weights)
        descriptions = getattr(self.scorer_for("", Camera()), "descriptions", None)
        return hashlib.sha256(repr([self.targets[0].recipe.weights, descriptions]).encode()).hexdigest()

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self.targets, self.options)

    def _features(self, paths: Sequence[Path | str], cache: Path | None) -> _Extracted:
        survey = find_footage(paths)
        replace(survey, missed={}).report()
        recordings: list[Recording] = self.cameras.identify(survey.videos)
        for recording in recordings:
            self.scorer_for(recording.camera, recording.settings)
        videos = {
            str(r.path): Video(r.path, str(r.path), fps=checked_fps(self.fps), ignore=r.settings.ignore)
            for r in recordings
        }
        targets = list(dict.fromkeys(self.targets))
        scratch = None if cache else _Scratch()
        store = scratch.path if scratch else cache
        assert store
        # The largest first, or it would be decoded alone at the end.
        summary = extract_features(
            sorted(videos.values(), key=lambda video: -size_of(video.path)),
            store,
            targets,
            self.options,
            replace=True,
            extractor=self._extractor,
        )
        summary.failed |= {name: "no such file" for name, video in videos.items() if not video.path.exists()}
        summary.failed |= {printable(path): cause for path, cause in survey.missed.items()}
        streams = Streams(store, [target.name for target in self.targets])
        read = [recording for recording in recordings if str(recording.path) not in summary.failed]
        timelines = {str(recording.path): streams.timeline(str(recording.path)) for recording in read}
        return _Extracted(streams, videos, list(FileSequence.among(read, timelines)), summary, scratch)


def _named_by_recipe(target: Target) -> Target:
    """So that one cache serves any number of models, and never touches a set that a user named."""
    return replace(target, name=hashlib.sha256(target.recipe.model_dump_json().encode()).hexdigest()[:16])


def find_footage(paths: Sequence[Path | str]) -> Survey:
    survey = find_videos(*map(Path, paths))
    if not survey.videos:
        survey.report()
        raise VadError(f"There are no videos under {', '.join(map(printable, paths))}.")
    return replace(survey, videos=[each for video in survey.videos for each in unbroken_recordings(video)])
