"""What a pass over many videos did."""

from dataclasses import dataclass, field

from ..core.errors import listing
from ..core.progress import log


@dataclass
class Summary:
    stored: set[str] = field(default_factory=set)
    """Ids of the videos that this pass stored."""
    skipped: set[str] = field(default_factory=set)
    """Ids of those that were there already."""
    damaged: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    @property
    def exit_status(self) -> int:
        return int(bool(self.damaged or self.failed))

    def update(self, other: "Summary") -> None:
        self.stored |= other.stored
        self.skipped |= other.skipped
        self.damaged |= other.damaged
        self.failed |= other.failed

    def report(self) -> None:
        for headline, causes in [("Damaged, and read to the end:", self.damaged), ("Failed:", self.failed)]:
            if causes:
                log.warning(listing(headline, [f"{name}: {cause}" for name, cause in sorted(causes.items())]))
        counts = len(self.stored), len(self.skipped), len(self.damaged), len(self.failed)
        log.info("%d videos stored, %d there already, %d damaged, %d failed.", *counts)
