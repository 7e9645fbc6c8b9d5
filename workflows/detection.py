"""What a detector found, and the folder that holds it."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path

from ..core.boxes import Box
from ..core.outputs import PAGE_MARK, Output, table_mark
from ..core.progress import counted, print_table
from ..data_manifests.tables import write_table
from ..detect import Event, EventRule, Scores
from ..evaluate import write_scores
from ..evaluate.score_files import COLUMNS
from ..reports.clips import Footage
from ..reports.detection import CLIPS_FOLDER, write_detection_report
from ..reports.page import time_of
from ..store import Summary

EVENT_COLUMNS = [column.name for column in fields(Event)]
EVENTS_PRINTED = 20
FINDINGS = Output(
    "vad-detect",
    {
        "report.html": PAGE_MARK + rb".*<title>[\d,]+ events? in",
        "events.csv": table_mark(r"video,start_seconds,\S*,guess(,camera,\S*,box)?"),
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
    footage: dict[str, Footage] = field(default_factory=dict)

    def save(self, folder: Path | str) -> Path:
        """Write `events.csv`, `scores.csv`, `report.html` and its clips, and return the report's path."""
        folder = Path(folder)
        with FINDINGS.reserve(folder, map(Path, self.scores)), FINDINGS.replace(folder) as stage:
            write_table(
                stage / "events.csv", EVENT_COLUMNS, ([_cell(event, c) for c in EVENT_COLUMNS] for event in self.events)
            )
            write_scores(stage / "scores.csv", self.scores)
            write_detection_report(
                stage, folder, self.events, self.scores, self.footage, self.summary, self.rule, self.scorer
            )
        return folder / "report.html"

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


def _cell(event: Event, column: str) -> object:
    """People read this file, so its times stop at the millisecond."""
    value = getattr(event, column)
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds")
    if isinstance(value, Box):
        return " ".join(f"{share:.3f}" for share in value)
    return round(value, 3) if column.endswith("_seconds") else value
