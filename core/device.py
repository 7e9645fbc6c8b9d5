"""Which device computes, and in what precision."""

import re
import time
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Self

import torch

from .errors import VadError, look_up
from .progress import log

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


@dataclass(frozen=True)
class Compute:
    device: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto") -> Self:
        """`auto` takes CUDA, then Apple's MPS, then the CPU; and half precision where the hardware has it."""
        chosen = _device(device)
        return cls(chosen, look_up("precision", precision, {"auto": _fastest_dtype(chosen), **DTYPES}))

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    def autocast(self) -> AbstractContextManager[object]:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def peak_flops(self) -> float:
        """The measured rate of large matrix products."""
        side = 8192 if self.device.type == "cuda" else 2048
        matrix, times = torch.randn(side, side, device=self.device, dtype=self.dtype), []
        for _ in range(8):
            start = time.perf_counter()
            (matrix @ matrix)[0, 0].item()
            times.append(time.perf_counter() - start)
        return 2 * side**3 / min(times)

    def describe(self) -> dict[str, str]:
        """What a result's last digits depend on."""
        on_card = self.device.type == "cuda"
        return {
            "device": str(self.device),
            "processor": torch.cuda.get_device_name(self.device)
            if on_card
            else torch.cpu.get_capabilities()["cpu_name"],
            "instructions": torch.backends.cpu.get_cpu_capability(),
            "threads": str(torch.get_num_threads()),
            "precision": self.precision,
        }

    def __str__(self) -> str:
        return f"{self.device} in {self.precision}"


def use_threads(count: int | None) -> None:
    if count:
        torch.set_num_threads(count)


@contextmanager
def half_of_the_threads() -> Iterator[None]:
    """Beside busy decoders, a network's threads would spin while they wait for each other, and so would NumPy's."""
    from threadpoolctl import threadpool_limits

    use_threads(max((threads := torch.get_num_threads()) // 2, 1))
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        use_threads(threads)


def _device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device(name)
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    match = re.fullmatch(r"(cuda|mps|cpu)(?::(\d+))?", name)
    if name != "auto" and (not match or int(match[2] or 0) >= counts[match[1]]):
        present = ", ".join(kind for kind, count in counts.items() if count)
        raise VadError(f"--device {name}: this machine has no such device. Choose from: auto, {present}.")
    device = torch.device(name if match else next(kind for kind, count in counts.items() if count))
    if device.type == "cuda" and (fault := _cuda_fault(device)):
        if match:
            raise VadError(f"--device {name}: the GPU cannot be used ({fault}). Use --device cpu.")
        log.warning("The GPU cannot be used, so the CPU does the work: %s", fault)
        return torch.device("cpu")
    return device


def _cuda_fault(device: torch.device) -> str | None:
    """torch counts a card whose driver is too old, or for which it has no code. Only using it tells."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=device).add(1).item()
    except (RuntimeError, AssertionError) as error:
        cause = str(error).strip().partition("\n")[0]
        return f"{cause} Update the driver, or install a build of torch that supports the card"
    return None


def _fastest_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
    if device.type == "mps":
        return torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
