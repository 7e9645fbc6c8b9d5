"""Work spread over Ray, in a session that tells no one about itself."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeVar
from unittest.mock import patch

from ..core.errors import VadError
from ..core.progress import progress_bar

T = TypeVar("T")
Result = TypeVar("Result")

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


def map_on_ray(work: Callable[[T], Result], items: Sequence[T], workers: Workers, task: str) -> list[Result | None]:
    """Ray retries an item whose worker dies. None stands for one that killed them all."""
    import ray

    def call(item: T) -> Result:
        return work(item)

    # Without max_calls, each task on a GPU would get a new process, and load its networks again.
    remote: Any = ray.remote(max_retries=ATTEMPTS - 1, max_calls=0, **workers.resources)(call)  # type: ignore[call-overload]
    results: list[Result | None] = []
    with progress_bar(task, len(items), "tasks") as progress:
        for pending in [remote.remote(item) for item in items]:
            try:
                results.append(ray.get(pending))
            except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError):
                results.append(None)
            except ray.exceptions.RayTaskError as error:  # Users are to see it as it is, without Ray's traceback.
                raise error.cause from None
            progress.update()
    return results
