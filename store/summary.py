"""What a pass over many videos did."""

from collections import defaultdict
from dataclasses import dataclass, field

from ..core.errors import MOST_LISTED, listing
from ..core.progress import counted, log, some_of


@dataclass
class Summary:
    stored: set[str] = field(default_factory=set)
    """Ids of the videos that this pass stored."""
    skipped: set[str] = field(default_factory=set)
    """Ids of those that were there already."""
    damaged: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)
    """On times: an assumed rate, or a gap."""

    def note(self, name: str, damage: str | None, remark: str | None) -> None:
        self.damaged |= {name: damage} if damage else {}
        self.remarks |= {name: remark} if remark else {}

    @property
    def exit_status(self) -> int:
        return int(bool(self.damaged or self.failed))

    def update(self, other: "Summary") -> None:
        self.stored |= other.stored
        self.skipped |= other.skipped
        self.damaged |= other.damaged
        self.failed |= other.failed
        self.remarks |= other.remarks

    def report(self) -> None:
        by_remark = defaultdict(list)
        for name, remark in sorted(self.remarks.items()):
            by_remark[remark].append(name)
        for remark, names in list(by_remark.items())[:MOST_LISTED]:
            log.info("%s: %s.", some_of(names), remark)
        for headline, causes in [("Read as far as they can be:", self.damaged), ("Failed:", self.failed)]:
            if causes:
                log.warning(listing(headline, [f"{name}: {cause}" for name, cause in sorted(causes.items())]))
        counts = counted(len(self.stored), "video"), len(self.skipped), len(self.damaged), len(self.failed)
        log.info("%s stored, %d there already, %d damaged, %d failed.", *counts)
