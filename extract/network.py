"""A backbone at work, in batches: in torch at once, and as a compiled graph when the job is long enough."""

import copy
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from ..core.device import Compute
from ..core.files import cache_folder
from ..core.progress import log
from ..store.recipe import MOTION_CROPS, WHOLE_FRAME
from .backbones.backbone import TIMM
from .backbones.weights import build_network
from .backends.backend import Backend, Pending, Snippets
from .backends.pytorch import TorchBackend
from .crops import CropNetwork
from .geometry import CROP_SIDE
from .targets import Target

LEAST_COSINE = 0.999
LEAST_COSINE_IF_UNTRIED = 0.9999
"""For timm's models. A job's worst feature is several times as far off as the one that is checked."""
COMPILE_ABOVE_SECONDS = {"cpu": 30.0, "cuda": 180.0}
"""The work that must be left for compiling to pay."""
PICTURES_A_BATCH = {"cpu": 4, "mps": 64, "cuda": 2560}
"""Of 224 × 224 pixels. On a GPU the batch is halved until it fits."""
USUAL_GFLOP = 35
"""A cheaper network needs a larger batch to keep the cores busy, and on a CPU it compiles sooner."""

Deliver = Callable[[NDArray[np.float32]], object]


class Network:
    def __init__(
        self, target: Target, compute: Compute, *, guard: bool = True, batch: int | None = None, compiles: bool = True
    ) -> None:
        """With `guard`, half precision is dropped for a network that it harms."""
        recipe = target.recipe
        if recipe.crops == MOTION_CROPS:  # The decoder cuts those, and each comes as a picture of its own.
            recipe = recipe.model_copy(update={"crops": (WHOLE_FRAME,), "skips_still": False})
        self.target, self.compute, self._guard = replace(target, recipe=recipe), compute, guard
        pictures = len(recipe.crops) * len(recipe.places) * ((recipe.size or CROP_SIDE) / CROP_SIDE) ** 2
        self._cheapness = min(target.backbone.gflop / USUAL_GFLOP, 1) or 1
        pictures *= self._cheapness
        self._batch = batch or max(int(PICTURES_A_BATCH[compute.device.type] / pictures), 1)
        self._seconds_a_snippet: float | None = None
        self._waiting: list[tuple[NDArray[np.uint8], Deliver]] = []
        self._under_way: deque[tuple[Pending, list[Deliver]]] = deque()
        self._compiles = compiles
        self._start()

    def feed(self, snippet: NDArray[np.uint8], deliver: Deliver, snippets_left: float) -> None:
        """`deliver` gets the snippet's features during a later call, or at `flush`."""
        self._waiting.append((snippet, deliver))
        if len(self._waiting) >= self.backend.batch:
            self.flush(snippets_left, keep=self.backend.depth)

    def flush(self, snippets_left: float = 0, keep: int = 0) -> None:
        """Start what is waiting, and deliver all but the last `keep` batches."""
        if batch := self._waiting:
            self._waiting = []
            self._under_way.append((self.submit([each for each, _ in batch], snippets_left), [to for _, to in batch]))
        while len(self._under_way) > keep:
            pending, recipients = self._under_way.popleft()
            for features, deliver in zip(pending(), recipients, strict=True):
                deliver(features)

    def submit(self, snippets: Snippets, snippets_left: float) -> Pending:
        if self._final:
            return self.backend.submit(snippets)
        first = self._try_out(snippets) if self._seconds_a_snippet is None else None
        seconds_left = (self._seconds_a_snippet or 0) * snippets_left
        pays = COMPILE_ABOVE_SECONDS.get(kind := self.compute.device.type, np.inf)
        pays *= self._cheapness if kind == "cpu" else 1
        if self._compiles and not self._final and seconds_left > pays:
            self._compile(snippets)
        return self.backend.submit(snippets) if first is None else lambda: first

    def _start(self) -> None:
        cached = self._cached_graph() if self._compiles else None
        self._final = cached is not None
        self.backend: Backend = cached or TorchBackend(self._module, self.compute, self._batch)

    def _compile(self, sample: Snippets) -> None:
        """Go on in a compiled graph if one can be made, and if it agrees with torch on `sample`."""
        self._final = True
        log.info("Compiling %s for %s.", self.target.backbone.name, self.compute)
        try:
            if self.compute.device.type == "cuda":
                compiled = TorchBackend(self._module, self.compute, self.backend.batch, compiled=True)
                self._require_agreement(compiled, sample)
                self.backend = compiled
            else:
                from .backends.openvino import OpenVinoBackend

                graph = OpenVinoBackend(self.target, self.compute.precision, self._batch)
                graph.convert(self._module)
                self._require_agreement(graph, sample)
                graph.save()
                self.backend = graph
                del self._module
        except Exception as error:  # Compilers fail in many ways, and torch gives the same features.
            log.warning("%s stays in plain torch, which is slower: %.200s", self.target.backbone.name, error)

    @cached_property
    def _module(self) -> CropNetwork:
        target = self.target
        return CropNetwork(build_network(target.backbone, target.weights), target.backbone, target.recipe).eval()

    def _cached_graph(self) -> Backend | None:
        if self.compute.device.type != "cpu" or not self.target.backbone.weights:
            return None
        if not any(cache_folder("graphs").glob("*.blob")):  # Spares the import.
            return None
        from .backends.openvino import OpenVinoBackend

        graph = OpenVinoBackend(self.target, self.compute.precision, self._batch)
        return graph if graph.load() else None

    def _try_out(self, sample: Snippets) -> NDArray[np.float32]:
        """The first batch's features. It is timed, and it shows whether the precision will do."""
        if self.compute.device.type != "cpu":
            self.backend.submit(sample)()  # A GPU's first batch is mostly start-up.
        start = time.perf_counter()
        features = self.backend.submit(sample)()
        self._seconds_a_snippet = (time.perf_counter() - start) / len(sample)
        if not self._guard or self.compute.dtype == torch.float32 or self._agrees(features, sample):
            return features
        log.warning("%s is inexact in %s, so it runs in float32.", self.target.backbone.name, self.compute.precision)
        self.compute = replace(self.compute, dtype=torch.float32)
        self._start()
        return self._try_out(sample)

    def _require_agreement(self, backend: Backend, sample: Snippets) -> None:
        features = backend.submit(sample)()
        if self._guard and not self._agrees(features, sample):
            raise ArithmeticError("the compiled graph's features differ from torch's")

    def _agrees(self, features: NDArray[np.float32], sample: Snippets) -> bool:
        """With float32, on the first crop of the first snippet."""
        one_crop = copy.copy(self._module)
        one_crop.crops = one_crop.crops[:1]
        exact = TorchBackend(one_crop, replace(self.compute, dtype=torch.float32), 1).submit(sample[:1])()[0, 0]
        least = LEAST_COSINE_IF_UNTRIED if self.target.backbone.name.startswith(TIMM) else LEAST_COSINE
        return bool(features[0, 0] @ exact >= least * np.linalg.norm(features[0, 0]) * np.linalg.norm(exact))
