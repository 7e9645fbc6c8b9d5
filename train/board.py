"""The training log, for TensorBoard."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from ..core.errors import VadError

Logger = Callable[[Mapping[str, float]], object]


def require_board() -> None:
    if not find_spec("tensorboard"):
        raise VadError("--tensorboard needs its extra: pip install '.[tensorboard]' in the project's folder.")


@contextmanager
def board(folder: Path | str | None) -> Iterator[Logger]:
    """It takes the rows of the log, from the first. They hide those that an earlier run left in that folder."""
    if not folder:
        yield lambda _: None
        return
    from torch.utils.tensorboard import SummaryWriter

    def write(row: Mapping[str, float]) -> None:
        for name in row.keys() - {"step"}:
            writer.add_scalar(name.replace(".", "/"), row[name], int(row["step"]))

    with SummaryWriter(str(folder), purge_step=0, flush_secs=10) as writer:
        yield write
