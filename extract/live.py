"""Many cameras sharing the networks. When those cannot keep up, looks are dropped and no row waits."""

import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..core.device import Compute
from .decode.snippets import View
from .extractor import Extractor
from .geometry import view_of
from .options import ExtractOptions
from .targets import Target

ROUND_SECONDS = 0.3
"""How long the networks may take before rows are handed on."""
LOOKS_TO_COME = 500
"""There is no end to them, but a network that is too cheap to pay for compiling over so many is left as it is."""


class SharedNetworks:
    """`offer` each camera's snippets, `run`, then read each `row`."""

    def __init__(self, targets: Sequence[Target], options: ExtractOptions) -> None:
        # Batches are small and uneven, and a compiled graph has one size. On a CPU, a size of one costs little.
        on_cpu = Compute.choose(options.device).device.type == "cpu"
        options = replace(options, batch=1) if on_cpu else replace(options, compiles=False)
        self._networks, self._targets = Extractor(targets, options).networks, targets
        for network in self._networks.values():  # Now, since cameras would fall behind while it compiles.
            network.submit([_test_card(view_of(network.target.recipe))], LOOKS_TO_COME)()
        self._latest: dict[Hashable, dict[tuple[str, int], NDArray[np.float32]]] = defaultdict(dict)
        self._wanted: dict[Hashable, dict[tuple[str, int], Any]] = {}
        """The newest picture of each crop that is due a look. Cameras stand in the order in which they are served."""
        self.looks = self.dropped = 0
        self._seconds_a_look = ROUND_SECONDS

    @property
    def _most(self) -> int:
        return max(int(ROUND_SECONDS / self._seconds_a_look), 1)

    def wants(self, camera: Hashable) -> bool:
        return camera in self._wanted

    def offer(self, camera: Hashable, pictures: Sequence[Any]) -> None:
        """What a snippet shows each target."""
        for target, own in zip(self._targets, pictures, strict=False):
            if target.name not in self._networks:
                self._latest[camera][target.name, 0] = own
                continue
            for crop, picture in (own if isinstance(own, dict) else {0: own}).items():
                wanted = self._wanted.setdefault(camera, {})
                self.dropped += (target.name, crop) in wanted
                wanted[target.name, crop] = picture

    def run(self) -> None:
        """Serve the cameras that have waited longest."""
        began, looks = time.monotonic(), 0
        while self._wanted and looks < self._most:
            camera = next(iter(self._wanted))
            for (name, crop), picture in self._wanted.pop(camera).items():
                deliver = partial(self._latest[camera].__setitem__, (name, crop))
                self._networks[name].feed(picture, deliver, 0)
                looks += 1
        for network in self._networks.values():
            network.flush()
        if looks:
            self.looks += looks
            self._seconds_a_look += ((time.monotonic() - began) / looks - self._seconds_a_look) / 4

    def row(self, camera: Hashable) -> list[NDArray[np.float32]] | None:
        """(crops, width) for each target, from the last looks. None before the first."""
        latest = sorted(self._latest[camera].items(), key=lambda item: item[0])
        parts = [[features for (name, _), features in latest if name == target.name] for target in self._targets]
        return [np.concatenate(each) for each in parts] if all(parts) else None


def _test_card(view: View) -> NDArray[np.uint8]:
    """A snippet of soft colours with some grain, on which to check precision."""
    random, shape = np.random.default_rng(0), (len(view.places), view.height, view.width, 3)
    colours = Image.fromarray(random.integers(40, 200, (7, 9, 3), np.uint8)).resize((view.width, view.height))
    return np.asarray(np.asarray(colours) + random.integers(0, 16, shape, np.uint8))
