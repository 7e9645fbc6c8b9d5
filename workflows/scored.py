"""From a store and its scores to the findings' reels."""

from collections.abc import Mapping
from dataclasses import dataclass

import xxhash

from ..core.progress import progress_bar
from ..data_manifests.cameras import Recording
from ..detect import Scores
from ..evaluate import sights_for
from ..findings import Findings, Origin, Reels, Setup, Source
from ..findings.reels import cut_into_reels
from ..store import Streams


@dataclass(frozen=True)
class Scored:
    setup: Setup
    streams: Streams
    recordings: Mapping[str, Recording]
    fps: float | None
    scratch: object = None
    """It keeps a temporary store alive."""

    def keep(self, findings: Findings, scores: Mapping[str, Scores]) -> None:
        reels = Reels(findings)
        reels.use(self.setup)
        with progress_bar("Indexing", len(scores), "videos") as progress:
            for name, own in scores.items():
                with findings.transaction():
                    self._keep_video(findings, reels, name, own)
                progress.update()

    def _keep_video(self, findings: Findings, reels: Reels, name: str, scores: Scores) -> None:
        """If the findings have it already, with the same scores, it is left as it is."""
        recording, entry = self.recordings[name], self.streams.sets[0].entry(name)
        assert entry and scores.readings is not None
        source = Source(str(recording.path.resolve()), entry.content)
        origin = Origin(name, recording.camera, source, recording.start, entry.fingerprint, self.fps, not entry.damage)
        key = xxhash.xxh3_128_hexdigest(repr([origin, self.setup.id]).encode() + scores.values.tobytes())
        if reels.has(f"{key} 0"):
            return
        reels.clear(origin)
        findings.rehome(name, recording.camera, source, recording.start)
        for number, rows in enumerate(cut_into_reels(scores.timeline)):
            sights = sights_for(self.setup.recipes)(self.streams.read(name, rows))
            reels.keep(f"{key} {number}", origin, self.setup, scores[rows], scores.readings[rows, 0], sights)
