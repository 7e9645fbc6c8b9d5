"""Running on the CPU with OpenVINO, in a graph that is converted from the torch module and cached on disk."""

import hashlib
import itertools
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from ...core.files import cache_folder, write_bytes
from ..geometry import view_of
from ..targets import Target
from .backend import Pending, Snippets

# OpenVINO reports its use as soon as it is imported, unless it fails to import this module.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

PRECISIONS = {"float32": "f32", "bfloat16": "bf16", "float16": "f16"}
GRAPHS_KEPT = 16


class OpenVinoBackend:
    """Call `load` or `convert` before `submit`.

    Whole batches side by side scale better than one batch over all the cores. Each of those streams has a graph of
    its own, built after the last. OpenVINO builds the streams of one graph in parallel, and now and then one of them
    comes out wrong: it then gives wrong features for as long as it runs.
    """

    def __init__(self, target: Target, precision: str, batch: int) -> None:
        view, threads = view_of(target.recipe), torch.get_num_threads()
        self._streams = max(min(threads, 2), threads // 4)
        self.batch, self.depth = batch, self._streams + 1
        self._shape = (batch, len(view.places), view.height, view.width, 3)
        self._config = {
            "INFERENCE_PRECISION_HINT": PRECISIONS[precision],
            "INFERENCE_NUM_THREADS": threads // self._streams,
            "NUM_STREAMS": 1,
            "ENABLE_CPU_PINNING": False,
        }
        self._core = openvino.Core()
        self._graphs: list[Any] = []
        self._idle: list[list[Any]] = [[] for _ in range(self._streams)]
        self._turns = itertools.cycle(range(self._streams))

        processor = self._core.get_property("CPU", "FULL_DEVICE_NAME")
        code = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
        identity = (target.recipe, target.backbone, batch, self._config, openvino.get_version(), processor, code)
        self._file = cache_folder("graphs") / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}.blob"

    def load(self) -> bool:
        try:
            # The graphs go on reading their weights from this.
            self._blob = openvino.Tensor(np.memmap(self._file, np.uint8, mode="c"), shared_memory=True)
            self._graphs = [self._core.import_model(self._blob, "CPU", self._config) for _ in range(self._streams)]
        except (OSError, ValueError, RuntimeError):
            return False
        self._file.touch()
        return True

    def convert(self, network: nn.Module) -> None:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            traced = torch.jit.trace(network, torch.zeros(self._shape, dtype=torch.uint8), check_trace=False)
            model = openvino.convert_model(traced, input=[(list(self._shape), openvino.Type.u8)])
        self._graphs = [self._core.compile_model(model, "CPU", self._config) for _ in range(self._streams)]

    def save(self) -> None:
        write_bytes(self._file, self._graphs[0].export_model().getvalue())
        by_last_use = sorted(self._file.parent.glob("*.blob"), key=lambda path: path.stat().st_mtime)
        for stale in by_last_use[:-GRAPHS_KEPT]:
            stale.unlink(missing_ok=True)

    def submit(self, snippets: Snippets) -> Pending:
        idle, count = self._idle[turn := next(self._turns)], len(snippets)
        request = idle.pop() if idle else self._graphs[turn].create_infer_request()
        np.stack(snippets, out=request.get_input_tensor().data[:count])
        request.start_async()

        def collect() -> NDArray[np.float32]:
            request.wait()
            idle.append(request)
            return np.array(request.get_output_tensor().data[:count])

        return collect
