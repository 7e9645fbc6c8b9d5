"""A Ray session that tells no one about itself, and how its machines divide into workers."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import NamedTuple
from unittest.mock import patch

from .errors import VadError

ATTEMPTS = 3
"""How often work is tried before its worker's death is blamed on it."""
MOST_CORES_A_CPU_WORKER = 8


class Workers(NamedTuple):
    number: int
    resources: dict[str, int]
    """What each one reserves, as Ray's options."""


@contextmanager
def ray_session(address: str) -> Iterator[Workers]:
    """`local` starts Ray on this machine's loopback interface. There is a worker a GPU, or one for a few cores."""
    if not find_spec("ray"):
        raise VadError("--ray needs its extra: pip install '.[ray]' in the project's folder.")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Despite its name: listen on loopback alone.
    import ray

    try:
        # Without a dashboard, Ray's API server holds only the usage reporter, which asks the cloud providers'
        # metadata services where it runs even when reporting is off. Ray has no switch for that.
        with patch("ray._private.node.Node.start_api_server"):
            ray.init(address, logging_level=logging.ERROR, include_dashboard=False)
    except (ConnectionError, ValueError) as error:
        raise VadError(f"--ray {address}: cannot reach that cluster ({error}).") from None
    try:
        machines = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if with_gpus := [machine for machine in machines if machine.get("GPU")]:
            cores = min(int(machine["CPU"] // machine["GPU"]) for machine in with_gpus)
            yield Workers(int(sum(machine["GPU"] for machine in with_gpus)), {"num_gpus": 1, "num_cpus": cores})
        elif machines:
            cores = min(MOST_CORES_A_CPU_WORKER, *(max(int(machine["CPU"]) // 2, 1) for machine in machines))
            yield Workers(sum(int(machine["CPU"]) // cores for machine in machines), {"num_cpus": cores})
        else:
            raise VadError(f"--ray {address}: that cluster has no workers yet.")
    finally:
        ray.shutdown()
