"""Results of format 1, which are a table and clips by rank, become findings."""

import shutil
from pathlib import Path

from ..data_manifests.tables import read_table
from .database import Finding, Findings, Source
from .table import event_of

LEAD_SECONDS, MOST_SECONDS = 1.0, 60.0
"""How those clips were cut."""


def adopt_table(findings: Findings) -> None:
    """Call it while the folder's results are reserved, and so known to be ours and unedited."""
    if not (path := findings.folder / "events.csv").exists() or b",id," in path.read_bytes().partition(b"\n")[0]:
        return
    adopted = dict[str, Finding]()
    for rank, cells in enumerate(read_table(path, ["video"]).frame().to_dict("records"), 1):
        event = event_of({str(column): cell for column, cell in cells.items()})
        if findings.known(event, source := Source(str(Path(event.video).resolve()))):
            continue
        finding = Finding(findings.named(event, source, adopted), source)
        if (clip := findings.clips / f"event-{rank:03}.mp4").exists():
            shutil.copyfile(clip, findings.clip_of(finding.id))
            start, end = max(event.start_seconds - LEAD_SECONDS, 0), event.end_seconds + LEAD_SECONDS
            start = max(start, min(event.peak_seconds - MOST_SECONDS / 2, end - MOST_SECONDS))
            finding = Finding(finding.event, source, clip=(start, min(end, start + MOST_SECONDS)))
        adopted[finding.id] = finding
    findings.keep(adopted.values())
