"""The status line: each camera's rate and delay, and how much room is left."""

import os
import sys
import time
from collections import Counter

from tqdm import tqdm

from ...core.progress import log
from ...extract import SharedNetworks
from .feeds import Seen

TERMINAL_SECONDS, LOG_SECONDS = 5.0, 60.0
USABLE = 0.8
"""Of the cores. The rest is for bursts."""


class Status:
    def __init__(self, networks: SharedNetworks) -> None:
        self._networks, self.offline = networks, set[str]()
        self._bar = tqdm(bar_format="{desc}", leave=False, dynamic_ncols=True) if sys.stderr.isatty() else None
        self._frames, self._delays = Counter[str](), dict[str, float]()
        self._since, self._work, self._looks, self._dropped = time.monotonic(), time.process_time(), 0, 0

    def count(self, seen: Seen) -> None:
        """Once it is judged."""
        name = seen.part.recording.camera
        self._frames[name] += seen.span.end_frame - seen.span.start_frame
        if seen.zero and not seen.part.stamp:
            self._delays[name] = max(time.time() - seen.zero.timestamp() - seen.span.end, self._delays.get(name, 0))

    def show(self, *, last: bool = False) -> None:
        if (spent := time.monotonic() - self._since) < (
            LOG_SECONDS if self._bar is None else TERMINAL_SECONDS
        ) and not last:
            return
        networks, load = self._networks, (time.process_time() - self._work) / spent / (os.cpu_count() or 1)
        looks, dropped = networks.looks - self._looks, networks.dropped - self._dropped
        summary = f"Load {load:.0%}"
        if dropped > looks / 20:
            summary += f", cannot keep up: {dropped / (looks + dropped):.0%} of the looks are left out"
        elif self._delays:
            summary += f", room for about {max(int(len(self._delays) * (USABLE / load - 1)), 0)} more such cameras"
        cameras = [f"{name} offline" for name in sorted(self.offline)] + [
            f"{name} {frames / spent:.1f} fps" + (f" {self._delays[name]:.1f} s" if name in self._delays else "")
            for name, frames in sorted(self._frames.items(), key=lambda item: -self._delays.get(item[0], 0))
            if name not in self.offline
        ]
        line = " | ".join([summary, *cameras])
        if self._bar is not None and last:
            self._bar.close()
        if self._bar is None or last:
            log.info("%s", line)
        else:
            self._bar.set_description_str(line)
        self._frames, self._delays, self._looks, self._dropped = Counter(), {}, networks.looks, networks.dropped
        self._since, self._work = time.monotonic(), time.process_time()
