"""Running on the CPU with OpenVINO, in a graph that is converted from the torch module and cached on disk."""

import hashlib
import io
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
    """Call `load` or `convert` before `submit`."""

    def __init__(self, target: Target, precision: str, batch: int) -> None:
        view, threads = view_of(target.recipe), torch.get_num_threads()
        # Whole batches side by side scale better than one batch over all the cores.
        streams = max(min(threads, 2), threads // 4)
        self.batch, self.depth = batch, streams + 1
        self._shape = (batch, len(view.places), view.height, view.width, 3)
        self._config = {
            "INFERENCE_PRECISION_HINT": PRECISIONS[precision],
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": streams,
            "ENABLE_CPU_PINNING": False,
        }
        self._core = openvino.Core()
        self._graph: Any = None
        self._idle: list[Any] = []

        processor = self._core.get_property("CPU", "FULL_DEVICE_NAME")
        code = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
        identity = (target.recipe, target.backbone, batch, self._config, openvino.get_version(), processor, code)
        self._file = cache_folder("graphs") / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}.blob"

    def load(self) -> bool:
        try:
            self._graph = self._core.import_model(io.BytesIO(self._file.read_bytes()), "CPU", self._config)
        except (OSError, RuntimeError):
            return False
        self._file.touch()
        return True

    def convert(self, network: nn.Module) -> None:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            traced = torch.jit.trace(network, torch.zeros(self._shape, dtype=torch.uint8), check_trace=False)
            model = openvino.convert_model(traced, input=[(list(self._shape), openvino.Type.u8)])
        self._graph = self._core.compile_model(model, "CPU", self._config)

    def save(self) -> None:
        write_bytes(self._file, self._graph.export_model().getvalue())
        by_last_use = sorted(self._file.parent.glob("*.blob"), key=lambda path: path.stat().st_mtime)
        for stale in by_last_use[:-GRAPHS_KEPT]:
            stale.unlink(missing_ok=True)

    def submit(self, snippets: Snippets) -> Pending:
        request, count = self._idle.pop() if self._idle else self._graph.create_infer_request(), len(snippets)
        np.stack(snippets, out=request.get_input_tensor().data[:count])
        request.start_async()

        def collect() -> NDArray[np.float32]:
            request.wait()
            self._idle.append(request)
            return np.array(request.get_output_tensor().data[:count])

        return collect
