"""The files that describe the last command. Those of format 1, a table and clips by rank, become findings."""

import shutil
from pathlib import Path

from ..core.errors import VadError
from ..core.outputs import PAGE_MARK, Output, table_mark
from ..data_manifests.tables import read_table
from ..evaluate import score_files
from .database import CLIPS_FOLDER, FILE, Findings
from .finding import Finding, Source
from .table import event_of

FINDINGS = Output(
    "vad-detect",
    {
        "report.html": PAGE_MARK + rb".*<title>[\d,]+ events? in",
        "events.csv": table_mark(r"video,start_seconds,\S*,guess(,id,\S*)?"),
        "scores.csv": table_mark(*score_files.COLUMNS),
        f"{CLIPS_FOLDER}/event-[0-9][0-9][0-9].mp4": rb".{4}ftypisom",
    },
)
LEAD_SECONDS, MOST_SECONDS = 1.0, 60.0
"""How those clips were cut."""


def has_old_table(folder: Path) -> bool:
    if not (folder / "events.csv").exists():
        return False
    with (folder / "events.csv").open("rb") as table:
        return table.readline().rstrip().endswith(b",guess")


def adopt_table(findings: Findings) -> None:
    """Call it while the folder's results are reserved, and so known to be ours and unedited."""
    if not has_old_table(findings.folder):
        return
    adopted = dict[str, Finding]()
    for rank, cells in enumerate(read_table(findings.folder / "events.csv", ["video"]).frame().to_dict("records"), 1):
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


def open_findings(folder: Path | str) -> Findings:
    """Of a folder that has some, or that is still empty."""
    folder = Path(folder)
    if not folder.is_dir():
        raise VadError(f"{folder} is no folder. Give the --out of vad-detect or vad-watch.")
    others = {path.name for path in folder.iterdir() if path.name[0] != "."} - {
        "cameras.toml",
        "secrets.env",
        "features",
    }
    if others and FILE not in others and not has_old_table(folder):
        raise VadError(f"{folder} holds no findings. Give the --out of vad-detect or vad-watch, or an empty folder.")
    if has_old_table(folder):
        with FINDINGS.reserve(folder), Findings(folder) as findings:
            adopt_table(findings)
    return Findings(folder)
