"""The loop that takes snippets from every source through the shared networks to each camera."""

import json
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...core.boxes import Box
from ...core.device import half_of_the_threads
from ...core.errors import VadError
from ...core.files import locked, write_bytes
from ...core.progress import counted, log
from ...data_manifests.cameras import Cameras, Recording
from ...detect import LiveScores
from ...extract import Request, SharedNetworks, view_of
from ...findings import FINDINGS, KEEP_GB, Findings, Footage, Reels, adopt_table
from ...findings.clips import picture_of
from ...store import Summary, paired_crops
from ..detect import Detector
from ..detection import Detection
from .alerts import Courier
from .camera import CameraWatch
from .feeds import Feed, FolderFeed, Over, Seen, StreamFeed
from .journal import Journal
from .memory import Backgrounds, RecentScores
from .reels import ReelKeeper
from .settings import SettingsFollower
from .sources import Folder, Stream
from .status import Status

BACKGROUND_SECONDS = 300.0
IDLE_SECONDS = 0.1
LATE_SECONDS = 0.75
"""A live snippet waits no longer than this for its looks."""


def watch(
    detector: Detector,
    sources: Sequence[Stream | Folder],
    out: Path,
    couriers: Sequence[Courier] = (),
    *,
    stop: threading.Event,
    seconds: float = math.inf,
    keep_gb: float = KEEP_GB,
    announce: Callable[[str], object] = print,
    settings: Callable[[], Cameras] | None = None,
) -> Summary:
    """Until `stop` is set, or for `seconds`. `announce` gets the lines of JSON. `settings` reads the cameras anew."""
    with FINDINGS.reserve(out, wait=True), Findings(out) as findings:
        adopt_table(findings)
        Reels(findings).use(detector.setup)
    backgrounds, began = Backgrounds(out, [target.recipe for target in detector.targets]), time.time()
    with locked(backgrounds.folder, wait=False), Findings(out) as findings:
        journal = Journal(findings, couriers, keep_gb, announce)
        follower = SettingsFollower(detector, settings or (lambda: detector.cameras))
        loop = _Loop(detector, sources, journal, backgrounds, follower)
        for finding in findings.select("state = 'open'"):  # The last watch was killed.
            journal.keep(replace(finding, state="cut off"), "end")
        log.info("Watching %s.", counted(len(sources), "source"))
        try:
            with half_of_the_threads():  # A compiled graph keeps all of them, since its own do not spin.
                loop.run(stop, time.monotonic() + seconds)
        finally:
            loop.close()
            journal.close()
        # With nothing to show, an earlier result is worth more.
        if (videos := loop.recent.by_video()) or not (out / "report.html").exists():
            own = findings.select(
                "found >= :began OR ended >= :began OR id IN (SELECT value FROM json_each(:met))",
                began=began,
                met=json.dumps(list(journal.met)),
            )
            own.sort(key=lambda finding: -finding.event.peak_score)
            footage = {
                name: Footage(
                    part.recording.path, None, scores.timeline.duration, detector.rule_for(part.recording).threshold
                )
                for name, (part, scores) in videos.items()
            }
            scores = {name: scores for name, (_, scores) in videos.items()}
            with FINDINGS.replace(out, wait=True) as stage:
                Detection([], scores, loop.summary, detector.rule, detector.name, footage).write(stage, findings, own)
    return loop.summary


class _Loop:
    def __init__(
        self,
        detector: Detector,
        sources: Sequence[Stream | Folder],
        journal: Journal,
        backgrounds: Backgrounds,
        settings: SettingsFollower,
    ) -> None:
        self._detector, self._journal, self._backgrounds, self._settings = detector, journal, backgrounds, settings
        self.summary, self.recent, self._woken = Summary(), RecentScores(), threading.Event()
        recipes = [target.recipe for target in detector.targets]
        targets = list(dict.fromkeys([*detector.targets, detector.motion]))
        self._places = [targets.index(target) for target in (*detector.targets, detector.motion)]
        self._columns = np.transpose(paired_crops(recipes))
        self._networks = SharedNetworks(targets, detector.options)
        rate = None if recipes[0].rate == "native" else recipes[0].rate
        views = tuple(view_of(target.recipe) for target in targets)
        how = (
            lambda: detector.cameras,
            Request(Path(), detector.fps, rate, views, skips=recipes[0].skips_still),
            self._woken.set,
        )
        self._feeds: list[Feed] = [
            StreamFeed(source, *how) if isinstance(source, Stream) else FolderFeed(source, journal.findings, *how)
            for source in sources
        ]
        self._cameras: dict[tuple[Feed, str], tuple[Recording, CameraWatch]] = {}
        self._saved_at: dict[tuple[Feed, str], float] = {}
        self._pictured_at: dict[str, float] = {}
        self._held: dict[Feed, list[Seen | Over]] = {feed: [] for feed in self._feeds}
        self._status = Status(self._networks)
        self._named = {source.name for source in sources if source.name}
        self._names_due = time.monotonic() + BACKGROUND_SECONDS * any(not source.name for source in sources)
        """When to look for settings that no camera takes. A folder's cameras show only with their files."""

    def run(self, stop: threading.Event, until: float) -> None:
        for feed in self._feeds:
            feed.start()
        while not stop.is_set() and time.monotonic() < until:
            if not self._round():
                self._woken.wait(IDLE_SECONDS)
            self._woken.clear()
            self._look_after()

    def close(self) -> None:
        for feed in self._feeds:
            feed.stopping.set()
        for key, (_, camera) in self._cameras.items():
            camera.interrupt()
            self._save_background(key)
        self._status.show(last=True)
        self._check_names(math.inf)
        deadline = time.monotonic() + 1
        for feed in self._feeds:
            feed.join(max(deadline - time.monotonic(), 0))
            feed.account()

    def _round(self) -> bool:
        """Whether there was anything to do."""
        for feed in self._feeds:
            self._gather(feed)
        self._networks.run()
        busy = any(self._held.values())
        for feed, held in self._held.items():
            if held and self._networks.wants(feed) and not _is_late(feed, held[0]):
                continue
            for message in held:
                if isinstance(message, Over):
                    self._end_part(feed, message)
                else:
                    self._see(feed, message, judge=message is held[-1])
            held.clear()
        return busy

    def _gather(self, feed: Feed) -> None:
        """The next snippet, and more while they are late."""
        held = self._held[feed]
        while not feed.queue.empty() and (not held or _is_late(feed, held[-1])):
            held.append(message := feed.queue.get())
            if isinstance(message, Seen):
                self._networks.offer(feed, message.pictures)

    def _see(self, feed: Feed, seen: Seen, *, judge: bool) -> None:
        name = seen.part.recording.camera
        if name in self._status.offline and feed.is_live:
            self._status.offline.remove(name)
            log.info("%s is online.", name)
            self._journal.camera_is("online", name)
        if not (parts := self._networks.row(feed)):
            return
        *own, motion = (parts[place] for place in self._places)
        row = np.concatenate([part[crops] for part, crops in zip(own, self._columns, strict=True)], axis=1)
        camera = self._camera(feed, seen.part.recording)
        camera.see(seen, row.astype(np.float16), Box(*motion[0, 1:5].tolist()))
        if judge:
            camera.judge()
        self._status.count(seen)
        if time.monotonic() > self._pictured_at.get(name, -math.inf) + BACKGROUND_SECONDS:
            self._pictured_at[name], path = time.monotonic(), self._journal.findings.scene_of(name)
            self._journal.write(path, partial(write_bytes, path, picture_of(seen.frames[-1], seen.turned, None)))

    def _end_part(self, feed: Feed, over: Over) -> None:
        part, name = over.part, over.part.recording.camera
        if (feed, name) in self._cameras:
            self._cameras[feed, name][1].part_is_over()
        if part.stamp:
            self.summary.failed.pop(part.video, None)
            self.summary.damaged.pop(part.video, None)
            if over.problem:
                (self.summary.damaged if over.had_pictures else self.summary.failed)[part.video] = over.problem
                log.info("%s: %s.", part.video, over.problem)
            if over.had_pictures:
                self._journal.write(part.video, partial(self._journal.findings.took, part.recording.path, part.stamp))
        elif not over.had_pictures and name not in self._status.offline:
            self._status.offline.add(name)
            log.info("%s is offline: %s. It is tried again.", name, over.problem)
            self._journal.camera_is("offline", name)

    def _camera(self, feed: Feed, recording: Recording) -> CameraWatch:
        if (key := (feed, recording.camera)) in self._cameras and self._cameras[key][0].settings != recording.settings:
            self._cameras[key][1].interrupt()
            self._save_background(key)
            del self._cameras[key]
        if key not in self._cameras:
            scorer = self._detector.scorer_for(recording.camera, recording.settings)
            scores = LiveScores(scorer, self._backgrounds.load(recording.camera, recording.settings.ignore))
            rule = self._detector.rule_for(recording)
            reels = ReelKeeper(self._journal, self._detector.setup, self._detector.fps)
            self._cameras[key] = recording, CameraWatch(scorer, rule, self._journal, scores, self.recent.add, reels)
            self._saved_at[key] = time.monotonic()
        return self._cameras[key][1]

    def _look_after(self) -> None:
        if not all(feed.is_alive() for feed in self._feeds):
            raise VadError("A source can no longer be read. Start the watch again.")
        now = time.monotonic()
        for _, camera in self._cameras.values():
            if now > camera.expires:
                camera.interrupt()
        if key := next((key for key, when in self._saved_at.items() if now > when + BACKGROUND_SECONDS), None):
            self._save_background(key)
        self._check_names(now)
        self._settings.follow()
        self._journal.tidy()
        self._status.show()

    def _check_names(self, now: float) -> None:
        if now > self._names_due and (names := self._named | self._pictured_at.keys()):
            cameras, self._names_due = self._detector.cameras, math.inf
            cameras.warn_of_unused(names, [name for name, camera in cameras.cameras.items() if camera.source])

    def _save_background(self, key: tuple[Feed, str]) -> None:
        (recording, camera), self._saved_at[key] = self._cameras[key], time.monotonic()
        rows = camera.scores.background
        self._journal.write(key, partial(self._backgrounds.save, recording.camera, recording.settings.ignore, rows))


def _is_late(feed: Feed, message: Seen | Over) -> bool:
    return feed.is_live and isinstance(message, Seen) and time.monotonic() > message.came + LATE_SECONDS
