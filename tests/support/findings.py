"""Running vad-detect with the tests' trained run."""

import csv

from vad.findings import Findings

from .commands import run


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def events_of(cameras, out, *arguments, status=0):
    """Each event's start and end, in order of time; and all that was printed."""
    output = run("vad-detect", *arguments, "--model", cameras / "run", "--out", out, status=status)
    return sorted(
        (float(row["start_seconds"]), float(row["end_seconds"])) for row in rows_of(out / "events.csv")
    ), output


def judged(cameras, out):
    """Findings with two events, both called right. Returns the folder of their clips."""
    events_of(cameras, out, cameras / "footage/alarm/01.mp4", cameras / "footage/alarm/03.mp4")
    with Findings(out) as findings:
        findings.judge({finding.id: "right" for finding in findings.select()})
        return findings.clips
