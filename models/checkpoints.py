"""Weights on disk. Reading published ones runs no pickled code."""

import argparse
import re
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from ..core.errors import VadError, is_out_of_memory, refuse_any

State = dict[str, Tensor]

CONTAINER_KEYS = ("model_state", "model", "state_dict")


def read_checkpoint(path: Path) -> State:
    content: object
    try:
        if path.suffix == ".safetensors":
            content = safetensors.torch.load_file(path)
        else:
            with torch.serialization.safe_globals([argparse.Namespace]):  # HOTR saves its arguments.
                content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # What a malformed file raises is not specified.
        if is_out_of_memory(error):
            raise
        raise VadError(
            f"{path} cannot be read as weights ({type(error).__name__}). It is damaged, is another kind of "
            "file, or holds pickled code, which is never run. Download it again."
        ) from None
    if isinstance(content, dict):
        content = next((content[key] for key in CONTAINER_KEYS if key in content), content)
    if not isinstance(content, dict) or not all(isinstance(value, Tensor) for value in content.values()):
        raise VadError(f"{path} does not hold a network's weights.")
    return {key.removeprefix("module."): value for key, value in content.items()}


def rename(state: State, rules: Mapping[str, str | None]) -> State:
    """Apply each regular expression to every key, in order. A rule that maps to None drops the key."""
    for pattern, new in rules.items():
        state = {
            re.sub(pattern, new or "", key): value
            for key, value in state.items()
            if new is not None or not re.search(pattern, key)
        }
    return state


def load_strictly(network: nn.Module, state: State) -> None:
    """Every tensor must be there, in its shape, and no other; batch norm's step counter alone is optional."""
    expected, state = (rename(tensors, {"num_batches_tracked$": None}) for tensors in (network.state_dict(), state))
    problems = {
        "missing": [key for key in expected if key not in state],
        "unexpected": [key for key in state if key not in expected],
        "of another shape": [
            key for key, own in expected.items() if key in state and not is_lazy(own) and own.shape != state[key].shape
        ],
    }
    refuse_any(
        "The weights are not this network's:",
        [f"{len(keys)} tensors {problem}, such as {keys[0]}" for problem, keys in problems.items() if keys],
    )
    state = {key: value.to(expected[key].dtype) for key, value in state.items()}
    network.load_state_dict(state, strict=False, assign=True)


def serialised(state: State, metadata: dict[str, str] | None = None) -> bytes:
    """As safetensors, which refuses tensors that share memory, as tied weights do."""
    copies = {key: each.to("cpu", copy=True, memory_format=torch.contiguous_format) for key, each in state.items()}
    return safetensors.torch.save(copies, metadata)
