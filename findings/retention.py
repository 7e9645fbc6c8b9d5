"""Keeping what a watch adds without end within a limit on disk."""

from .database import Findings
from .reels import JUDGED

KEEP_GB = 10.0


def prune(findings: Findings, gigabytes: float) -> int:
    """Remove the oldest clips, pictures and watched reels until the rest fit, but none with a verdict.

    Returns how many clips went. The events' rows stay, or they would be new again.
    """
    items = findings.ask(
        "SELECT id, NULL AS size, found FROM events WHERE clip_start IS NOT NULL "
        "UNION ALL SELECT id, size, found FROM reels WHERE size IS NOT NULL ORDER BY found",
        [],
    )
    files = {
        id: [path for path in (findings.clip_of(id), findings.picture_of(id)) if path.exists()]
        for id, size, _ in items
        if size is None
    }
    sizes = {id: size or sum(path.stat().st_size for path in files[id]) for id, size, _ in items}
    excess, removed = sum(sizes.values()) - gigabytes * 1e9, 0
    for id, size in sizes.items():
        if excess <= 0:
            break
        statement = (
            "UPDATE events SET clip_start = NULL, clip_end = NULL WHERE id = ? AND verdict IS NULL AND state != 'open'"
            if id in files
            else f"DELETE FROM reels WHERE id = ? AND NOT {JUDGED}"
        )
        if findings.ask(f"{statement} RETURNING id", [id]):
            for path in files.get(id, ()):
                path.unlink(missing_ok=True)
            excess, removed = excess - size, removed + (id in files)
    return removed
