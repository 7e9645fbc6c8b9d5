"""Training videos, pooled once into a memory-mapped file, and the batches drawn from them."""

import copy
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..core.progress import progress_bar
from ..models import Batch
from ..runs import Scaling, TrainingSettings
from ..store import Inventory, Streams


def pool_segments(rows: NDArray[np.floating], segments: int) -> NDArray[np.float32]:
    """Segment i is the mean of rows [⌊i·n/T⌋, ⌊(i+1)·n/T⌋), or its first row if that is empty."""
    edges = np.arange(segments + 1) * len(rows) // segments
    values = torch.tensor(rows, dtype=torch.float32)
    if len(rows) <= segments:
        return values[edges[:-1]].numpy()
    return torch.segment_reduce(values, "mean", offsets=torch.from_numpy(edges)).numpy()


class TrainingData:
    def __init__(self, streams: Streams, inventory: Inventory, settings: TrainingSettings, scratch: Path) -> None:
        """The pooled features live in a nameless file in `scratch`, which even a crash does not leave behind."""
        videos, longest = inventory.ready, max(inventory.rows.values())
        fits = settings.fit_segments or streams.recipes[0].rows == "segments"
        self.segments = segments = min(settings.segments, longest) if fits else settings.segments
        with tempfile.TemporaryFile(dir=scratch) as file, progress_bar("Pooling", len(videos), "videos") as progress:
            for video in videos:
                for crop in range(streams.crops):
                    # Written, not mapped, so that a full disk is an error rather than a crash.
                    file.write(
                        pool_segments(streams.read(video.video_id, crops=slice(crop, crop + 1))[:, 0], segments)
                        .astype(np.float16)
                        .tobytes()
                    )
                progress.update()
            file.flush()
            shape = (len(videos), streams.crops, segments, sum(streams.widths))
            self._features = np.memmap(file, np.float16, "r", shape=shape)
        self.scaling = Scaling.fit(self._features, streams.widths, settings.scaling)
        self.pseudo_labels: Tensor | None = None
        self._classes = [np.flatnonzero([video.label == label for video in videos]) for label in (0, 1)]
        self._size = min(settings.batch, max(map(len, self._classes)))
        self._all_crops = settings.all_crops
        samples_a_step = 2 * self._size * (streams.crops if settings.all_crops else 1)
        wanted = round(settings.passes * len(videos) * streams.crops / samples_a_step)
        self.steps = settings.steps or min(max(wanted, settings.min_steps), settings.max_steps)

    def batch(self, seed: int, step: int, device: torch.device) -> Batch:
        """It depends on `seed` and `step` alone, so a resumed run draws what an unbroken one does."""
        chosen = np.concatenate([self._draw(label, seed, step) for label in (0, 1)])
        crops = np.random.default_rng([seed, step]).integers(self._features.shape[1], size=len(chosen))
        features = self._features[chosen] if self._all_crops else self._features[chosen, crops][:, None]
        return Batch(
            self.scaling(torch.from_numpy(np.asarray(features)).to(device)),
            torch.tensor([0.0, 1.0], device=device).repeat_interleave(self._size),
            None if self.pseudo_labels is None else self.pseudo_labels[chosen].to(device),
        )

    def video(self, index: int, device: torch.device) -> Tensor:
        """(segments, width), of its first crop."""
        return self.scaling(torch.tensor(self._features[index, 0]).to(device))

    def without(self, indices: Sequence[int]) -> "TrainingData | None":
        """For half the steps. None if a class would be empty."""
        rest = copy.copy(self)
        rest._classes, rest.steps = [np.setdiff1d(members, indices) for members in self._classes], -(-self.steps // 2)
        return rest if all(map(len, rest._classes)) else None

    def _draw(self, label: int, seed: int, step: int) -> NDArray[np.intp]:
        """The next videos of a class, which goes round in a fresh order each time."""
        members = self._classes[label]
        first_round, offset = divmod(step * self._size, len(members))
        rounds = range(first_round, first_round + (offset + self._size) // len(members) + 1)
        orders = [np.random.default_rng([seed, number, label, 1]).permutation(members) for number in rounds]
        return np.concatenate(orders)[offset : offset + self._size]
