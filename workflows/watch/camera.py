"""One camera's way from rows to incidents."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from ...core.boxes import Box
from ...core.timeline import Span
from ...data_manifests.media import PIECE_SUFFIX
from ...data_manifests.recordings import SEAM_SECONDS, clock_at
from ...detect import Detects, Event, EventRule, EventTracker, LiveScores, Scores, untaught_logits
from ...detect.stream import Features
from ...extract import UPRIGHT, Frame, Orientation
from ..sequences import follows
from .feeds import Part, Seen
from .incident import Incident
from .journal import Journal
from .reels import ReelKeeper, ScoredRow

HELD_SECONDS = 7.0
"""Of pictures: a clip's margin, and the time that it takes to know of an event."""
OUTAGE_SECONDS, RESUMED_SECONDS = 120.0, 10.0
"""In a stream, an event goes on after a break no longer than that, if it shows again within so many seconds."""
NEXT_FILE_SECONDS = 30.0
"""An event at the end of a file waits this much more than the file's length for the next one."""


@dataclass
class _Placed:
    """A part, on the timeline of the parts that follow each other."""

    part: Part
    seconds: float
    frames: int
    zero: datetime | None

    def clock(self, seconds: float) -> datetime | None:
        return self.zero and clock_at(self.zero, seconds - self.seconds)


class CameraWatch:
    def __init__(
        self,
        scorer: Detects,
        rule: EventRule,
        journal: Journal,
        scores: LiveScores,
        scored: Callable[[Part, Span, float], None],
        reels: ReelKeeper,
    ) -> None:
        self.scores, self._rule, self._journal, self._scored, self._reels = scores, rule, journal, scored, reels
        self._scorer, self._tracker = scorer, EventTracker("", rule, scorer.guess)
        self._parts: deque[_Placed] = deque()
        self._frames: deque[Frame] = deque()
        self._turned: Orientation = UPRIGHT
        self._boxes: deque[tuple[float, Box]] = deque(maxlen=64)
        self._unscored: deque[tuple[Part, Span, datetime | None, Features]] = deque()
        self._first, self._last = 0.0, Span(0, 0, 0, 0)
        self._incident: Incident | None = None
        self._home: _Placed | None = None
        """Where the incident started."""
        self.expires = math.inf
        """By `time.monotonic`: when to stop waiting for the next file."""

    def see(self, seen: Seen, row: Features, box: Box) -> None:
        if (
            not seen.part.stamp and seen.span.start > self._last.end
        ):  # A stream has stalled, and may have kept its line.
            self.interrupt()
        if not self._parts or seen.part is not self._parts[-1].part:
            self._turn_to(seen)
        placed, span = self._parts[-1], seen.span
        placed.zero, self._turned, self.expires = seen.zero, seen.turned, math.inf
        self._last = span.later(placed.seconds, placed.frames)
        self.scores.add(self._last, row)
        self._unscored.append((seen.part, span, seen.zero, row))
        self._boxes.append((self._last.end, box))
        frames = [frame._replace(seconds=frame.seconds + placed.seconds) for frame in seen.frames]
        self._frames += frames
        if self._incident:
            self._incident.film(frames)

    def judge(self, *, everything: bool = False) -> None:
        if scores := self.scores.take(everything=everything):
            self._follow(scores)
        while len(self._frames) > 1 and self._frames[0].seconds < self._last.end - HELD_SECONDS:
            self._frames.popleft()
        while len(self._parts) > 1 and self._parts[1].seconds < self._last.end - 2 * HELD_SECONDS:
            self._parts.popleft()

    def part_is_over(self) -> None:
        """An event may go on in a recorder's next file."""
        recording = self._parts[-1].part.recording if self._parts else None
        if recording and (recording.start or recording.path.suffix == PIECE_SUFFIX):
            self.judge(everything=True)
            self._reels.save()
            self.expires = time.monotonic() + self._last.end - self._parts[-1].seconds + NEXT_FILE_SECONDS
        else:
            self.interrupt()

    def interrupt(self) -> None:
        """The pictures have stopped."""
        self.judge(everything=True)
        self._reels.save()
        for event in self._tracker.finish():
            self._report(event, "cut off" if event.end_seconds > self._last.end - 1 else "ended")
        self._tracker, self.expires = EventTracker("", self._rule, self._scorer.guess), math.inf
        for held in (self._parts, self._frames, self._boxes):
            held.clear()

    def _turn_to(self, seen: Seen) -> None:
        last = self._parts[-1] if self._parts else None
        if last and follows(last.part.recording, self._last.end - last.seconds, seen.part.recording):
            self._parts.append(_Placed(seen.part, self._last.end, self._last.end_frame, seen.zero))
        else:
            self.interrupt()
            if seen.zero is None:  # Nothing ties such a file to the last, so it stands alone, as in vad-detect.
                self.scores = LiveScores(self._scorer)
            self._parts.append(_Placed(seen.part, 0, 0, seen.zero))
            self._first = seen.span.start

    def _follow(self, scores: Scores) -> None:
        for value, untaught in zip(scores.values.tolist(), untaught_logits(self._scorer, scores).tolist(), strict=True):
            part, span, zero, row = self._unscored.popleft()
            self._scored(part, span, value)
            self._reels.add(part, zero, ScoredRow(span, value, untaught, row))
        for event in self._tracker.push(scores):
            self._report(event, "ended")
        if self._tracker.ongoing:
            self._report(self._tracker.ongoing, "open")

    def _report(self, event: Event, state: Literal["open", "cut off", "ended"]) -> None:
        if not (self._incident and self._home):
            self._home = self._part_at(event.start_seconds)
            self._incident = self._begin(self._placed(event, self._home), self._home)
        self._incident.update(self._placed(event, self._home), state)
        if state != "open":
            self._incident = None

    def _begin(self, event: Event, home: _Placed) -> Incident:
        journal, source = self._journal, home.part.source
        if source.path and (known := journal.findings.known(event, source)):  # The file is being read again.
            journal.met.add(known[0].id)
            return Incident(journal, known[0], is_told=known[0].state in ("ended", "marked"))
        resumes = event.start_seconds + home.seconds < self._first + RESUMED_SECONDS
        # A recorder that stopped saw nothing to record, so only its very next file can go on with an event.
        outage = SEAM_SECONDS + 1 + min(event.start_seconds, self._rule.gap) if source.path else OUTAGE_SECONDS
        if resumes and event.start_time and (cut := journal.cut_off(event.camera, event.start_time, outage)):
            return Incident(journal, cut)
        return Incident.begin(journal, event, source, list(self._frames), self._turned, home.seconds)

    def _part_at(self, seconds: float) -> _Placed:
        return next((placed for placed in reversed(self._parts) if placed.seconds <= seconds), self._parts[0])

    def _placed(self, event: Event, home: _Placed) -> Event:
        box = next((box for end, box in self._boxes if end >= event.peak_seconds), None)
        if self._incident and self._boxes[0][0] > event.peak_seconds + 1:
            box = self._incident.finding.event.box
        return replace(
            event.from_origin(home.seconds, home.frames),
            video=home.part.video,
            camera=home.part.recording.camera,
            start_time=home.clock(event.start_seconds),
            end_time=self._part_at(event.end_seconds).clock(event.end_seconds),
            box=box,
        )
