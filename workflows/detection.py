"""What a detector found, and the folder that holds it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ..core.progress import counted, log, print_table
from ..data_manifests.tables import write_table
from ..detect import Event, EventRule, Scores
from ..evaluate import score_files, write_scores
from ..findings import (
    COLUMNS,
    FINDINGS,
    KEEP_GB,
    Finding,
    Findings,
    Footage,
    adopt_table,
    cells_of,
    line_of,
    prune,
    record_events,
)
from ..reports.detection import write_detection_report
from ..reports.page import time_of
from ..store import Summary
from .scored import Scored

EVENTS_PRINTED = 20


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
    footage: dict[str, Footage] = field(default_factory=dict)
    scored: Scored | None = None

    def events_frame(self) -> pd.DataFrame:
        return score_files.events_frame(self.events)

    def scores_frame(self) -> pd.DataFrame:
        return score_files.scores_frame(self.scores)

    def save(
        self, folder: Path | str, *, keep_gb: float = KEEP_GB, announce: Callable[[str], object] | None = None
    ) -> Path:
        """Add the events to the folder's findings, and write `events.csv`, `scores.csv` and `report.html`.

        Returns the report's path. `announce` gets a line of JSON for each event that was not there before.
        """
        folder = Path(folder)
        with FINDINGS.reserve(folder, map(Path, self.scores)), Findings(folder) as findings:
            adopt_table(findings)
            found, new = record_events(findings, self.events, self.footage, self.summary.failed)
            for finding in found:
                if announce and finding.id in new:
                    announce(line_of("start", **cells_of(finding.event)))
            if self.scored:
                self.scored.keep(findings, self.scores)
            if removed := prune(findings, keep_gb):
                log.info("The %s went, to keep within %g GB (--keep-gb).", counted(removed, "oldest clip"), keep_gb)
            with FINDINGS.replace(folder) as stage:
                self.write(stage, findings, found)
        return folder / "report.html"

    def write(self, stage: Path, findings: Findings, found: Sequence[Finding]) -> None:
        write_table(stage / "events.csv", COLUMNS, (list(cells_of(finding.event).values()) for finding in found))
        write_scores(stage / "scores.csv", self.scores)
        write_detection_report(stage, findings, found, self.scores, self.footage, self.summary, self.rule, self.scorer)

    def print(self) -> None:
        rows = [
            (
                e.video,
                time_of(e.start_seconds),
                time_of(e.end_seconds),
                f"{e.start_time:%Y-%m-%d %H:%M:%S}" if e.start_time else "",
                f"{e.peak_score:.2f}",
                e.guess or "",
            )
            for e in self.events[:EVENTS_PRINTED]
        ]
        title = f"{counted(len(self.events), 'event')} in {counted(len(self.scores), 'video')}, by {self.scorer}"
        print_table(title, ["Video", "Start", "End", "Clock", "Peak", "Guess"], rows)
