"""Running in torch, on any device."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...core.device import Compute
from ...core.errors import VadError, is_out_of_memory
from ...core.progress import log
from .backend import Pending, Snippets
from .cuda import suit_to_cuda


class TorchBackend:
    def __init__(self, network: nn.Module, compute: Compute, batch: int, *, compiled: bool = False) -> None:
        self.batch = batch
        self._compute, self._compiled = compute, compiled
        self._copies = torch.cuda.Stream(compute.device) if compute.device.type == "cuda" else None
        self.depth = 2 if self._copies else 0
        torch.backends.cudnn.benchmark |= compiled  # It pays only when every batch has one shape.
        if self._copies:
            suit_to_cuda(network)
        network.to(compute.device)
        if compute.device.type != "mps":
            for weight in network.parameters():
                if layout := {4: torch.channels_last, 5: torch.channels_last_3d}.get(weight.ndim):
                    weight.data = weight.data.contiguous(memory_format=layout)
        self._network: Callable[[Tensor], Tensor] = torch.compile(network, dynamic=False) if compiled else network

    def submit(self, snippets: Snippets) -> Pending:
        while len(snippets) <= self.batch:
            try:
                return self._start(snippets)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if self.batch == 1:
                    raise VadError(
                        f"One snippet does not fit in the memory of {self._compute.device}. "
                        "Lower --crops, --frames-per-snippet or --size, or use --device cpu."
                    ) from None
                self.batch //= 2
                log.info("Out of memory on %s: %d snippets a batch from now on.", self._compute.device, self.batch)
        cut = self.batch  # It may shrink again under the first part.
        parts = [self.submit(snippets[:cut]), self.submit(snippets[cut:])]
        return lambda: np.concatenate([part() for part in parts])

    @torch.inference_mode()
    def _start(self, snippets: Snippets) -> Pending:
        count, device = len(snippets), self._compute.device
        # A compiled graph has one shape; what fills the rest of a short batch is never read.
        shape = (self.batch if self._compiled else count, *snippets[0].shape)
        frames = torch.empty(shape, dtype=torch.uint8, pin_memory=bool(self._copies))
        np.stack(snippets, out=frames.numpy()[:count])
        if not self._copies:
            with self._compute.autocast():
                return self._network(frames.to(device)).cpu().numpy

        work = torch.cuda.current_stream(device)
        with torch.cuda.stream(self._copies):
            frames = frames.to(device, non_blocking=True)
        work.wait_stream(self._copies)
        frames.record_stream(work)
        with self._compute.autocast():
            features = self._network(frames)[:count].to("cpu", non_blocking=True)
        done = work.record_event()

        def collect() -> NDArray[np.float32]:
            done.synchronize()
            return features.numpy()

        return collect
