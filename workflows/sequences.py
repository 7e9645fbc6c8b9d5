"""A recorder's consecutive files, taken as one video, so that an event and the camera's usual look carry on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate

import numpy as np

from ..core.boxes import Box
from ..core.timeline import Timeline
from ..data_manifests.cameras import Recording
from ..data_manifests.recordings import SEAM_SECONDS, clock_at, is_next_piece
from ..detect import Event, Scores
from ..store import Streams


def follows(last: Recording, duration: float, recording: Recording) -> bool:
    elapsed = recording.start.timestamp() - last.start.timestamp() if recording.start and last.start else 0
    same = (recording.camera, recording.settings) == (last.camera, last.settings)
    if not recording.start:
        return same and is_next_piece(last.path, recording.path)
    return same and elapsed > 0 and abs(elapsed - duration) <= SEAM_SECONDS


class FileSequence:
    def __init__(self, recordings: Sequence[Recording], timelines: Mapping[str, Timeline]) -> None:
        self.recordings, self.names = recordings, [str(recording.path) for recording in recordings]
        self.timelines = [timelines[name] for name in self.names]
        self._seconds = [0.0, *accumulate(timeline.duration for timeline in self.timelines)]
        self._frames = [0, *accumulate(timeline.frame_count for timeline in self.timelines)]

    @classmethod
    def among(cls, recordings: Sequence[Recording], timelines: Mapping[str, Timeline]) -> Iterator["FileSequence"]:
        never, runs = datetime.min.replace(tzinfo=UTC), list[list[Recording]]()
        for recording in sorted(recordings, key=lambda each: (each.camera, each.start or never)):
            if not (runs and follows(last := runs[-1][-1], timelines[str(last.path)].duration, recording)):
                runs.append([])
            runs[-1].append(recording)
        return (cls(run, timelines) for run in runs)

    @property
    def parts(self) -> list[tuple[str, Timeline]]:
        """Each file, with its rows on the sequence's own timeline."""
        shifts = zip(self.names, self.timelines, self._frames, self._seconds, strict=False)
        return [
            (name, Timeline(t.frames + frames, t.starts + seconds, t.ends + seconds))
            for name, t, frames, seconds in shifts
        ]

    def split(self, scores: Scores) -> dict[str, Scores]:
        firsts = accumulate(map(len, self.timelines), initial=0)
        return {
            name: replace(scores[first : first + len(timeline)], timeline=timeline)
            for name, timeline, first in zip(self.names, self.timelines, firsts, strict=False)
        }

    def file_at(self, seconds: float) -> int:
        return min(int(np.searchsorted(self._seconds, seconds, "right")), len(self.names)) - 1

    def place(self, event: Event, motion: Streams) -> Event:
        """In the file where it starts, with its camera, its clock times and its box."""
        first, peak = self.file_at(event.start_seconds), self.file_at(event.peak_seconds)
        seconds, frames, box = self._seconds[first], self._frames[first], None
        if (entry := motion.sets[0].entry(self.names[peak])) and not entry.failure:
            row = int(entry.timeline.ends[:-1].searchsorted(event.peak_seconds - self._seconds[peak]))
            box = Box(*motion.read(self.names[peak], slice(row, row + 1))[0, 0, 1:5].tolist())
        return replace(
            event.from_origin(seconds, frames),
            video=self.names[first],
            camera=self.recordings[first].camera,
            start_time=self._clock(event.start_seconds),
            end_time=self._clock(event.end_seconds),
            box=box,
        )

    def _clock(self, seconds: float) -> datetime | None:
        start = self.recordings[file := self.file_at(seconds)].start
        return start and clock_at(start, seconds - self._seconds[file])
