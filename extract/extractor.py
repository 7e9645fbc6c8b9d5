"""From videos to timed rows of features. Each video is decoded once, for all its backbones."""

import time
from collections import defaultdict, deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..core.device import Compute
from ..core.errors import VadError, VideoError
from ..core.progress import clock, log, progress_bar
from ..core.timeline import Span
from ..data_manifests import Video
from ..data_manifests.media import size_of
from .decode.pool import decode_all
from .decode.watching import LOOKS_A_SNIPPET
from .decode.worker import Finished, Request, Snippet
from .geometry import view_of
from .network import Network
from .options import ExtractOptions
from .targets import Target

MOST_WORKERS = 16
MOST_ROWS_WAITING = 4096
"""A batch that fills slowly, in still footage or for a network that few videos need, holds up no more than these."""
LONG_JOB_SECONDS = 1800
SETTLED_SECONDS = 60
"""By then compiling is over, and the rate means something."""

_Result = list[NDArray[np.float32]]
"""Empty until a network delivers features: (crops, width)."""


@dataclass(frozen=True)
class Row:
    """One snippet."""

    video: Video
    span: Span
    features: dict[str, NDArray[np.float32]]
    """(crops, width), by the target's name."""


@dataclass(frozen=True)
class End:
    """It follows a video's last row."""

    video: Video
    outcome: Finished | VideoError


def extract_rows(
    source: Path | str, targets: Sequence[Target], options: ExtractOptions | None = None, fps: float | None = None
) -> Iterator[Row]:
    """A video's rows, in order, as they are made. Nothing is stored. Raises VideoError if it cannot be read."""
    with closing(Extractor(targets, options).run([Video(Path(source), str(source), fps=fps)])) as items:
        for item in items:
            if isinstance(item, Row):
                yield item
            elif isinstance(item.outcome, VideoError):
                raise VideoError(f"{source}: {item.outcome}")
            elif item.outcome.damage:
                log.warning("%s: %s", source, item.outcome.damage)


class Extractor:
    """Holds the networks, so that one pass after another finds them warm."""

    def __init__(self, targets: Sequence[Target], options: ExtractOptions | None = None) -> None:
        self.options = options = options or ExtractOptions()
        self.compute = Compute.choose(options.device, options.precision)
        guard = options.precision == "auto"
        self._recipes = {target.name: target.recipe for target in targets}
        self.networks = {
            t.name: Network(t, self.compute, guard=guard, batch=options.batch, compiles=options.compiles)
            for t in targets
            if t.backbone.build
        }

    def run(
        self, videos: Sequence[Video], wanted: Mapping[str, Sequence[str]] | None = None
    ) -> Generator[Row | End, None, None]:
        """Videos interleave, since batches fill across them. `wanted` names the targets of each; by default, all."""
        if any(
            len({(self._recipes[n].rate, self._recipes[n].skips_still) for n in own}) > 1
            for own in (wanted or {"": list(self._recipes)}).values()
        ):
            raise VadError("Feature sets that share one decode must have the same rate, and all skip or none.")
        names = [wanted[video.video_id] if wanted else list(self._recipes) for video in videos]
        waiting: deque[tuple[Video, Span, dict[str, list[_Result]]] | End] = deque()
        latest: dict[int, dict[str, dict[int, _Result]]] = defaultdict(lambda: defaultdict(dict))

        def finished() -> Iterator[Row | End]:
            while waiting and (isinstance(item := waiting[0], End) or all(map(all, item[2].values()))):
                waiting.popleft()
                yield (
                    item
                    if isinstance(item, End)
                    else Row(*item[:2], {name: np.concatenate([*chain(*parts)]) for name, parts in item[2].items()})
                )

        with (
            closing(decode_all(*self._requests(videos, names))) as messages,
            closing(_Progress(videos, self.compute, self._could_be_cheaper())) as progress,
        ):
            for index, message in messages:
                left = progress.count(index, message.expected if isinstance(message, Snippet) else None)
                if isinstance(message, Snippet):
                    for name, pictures in zip(names[index], message.pictures, strict=True):
                        latest[index][name] |= self._start(name, pictures, left)
                    results = {name: [own[crop] for crop in sorted(own)] for name, own in latest[index].items()}
                    waiting.append((videos[index], message.span, results))
                else:
                    waiting.append(End(videos[index], message))
                    latest.pop(index, None)
                if len(waiting) > MOST_ROWS_WAITING:
                    self._flush()
                yield from finished()
            self._flush()
            yield from finished()

    def _start(self, name: str, pictures: Any, snippets_left: float) -> dict[int, _Result]:
        """The results that these pictures renew, by crop. The rest of the row repeats the last one."""
        if name not in self.networks:
            return {0: [pictures]}
        looks = pictures if isinstance(pictures, dict) else {0: pictures}
        results: dict[int, _Result] = {crop: [] for crop in looks}
        for crop, each in looks.items():
            self.networks[name].feed(
                each,
                results[crop].append,
                snippets_left * (LOOKS_A_SNIPPET if self._recipes[name].skips_still else len(looks)),
            )
        return results

    def _flush(self) -> None:
        for network in self.networks.values():
            network.flush()

    def _could_be_cheaper(self) -> bool:
        many_crops = any(len(network.target.recipe.crops) > 1 for network in self.networks.values())
        return many_crops and self.compute.device.type == "cpu"

    def _requests(self, videos: Sequence[Video], names: Sequence[Sequence[str]]) -> tuple[list[Request], int]:
        """What to ask of the decoders, and how many of them to start."""
        cores = torch.get_num_threads()
        # On a CPU the networks need the cores. Beside a GPU, decoding is what takes them.
        wanted = max(2, cores // 4 if self.compute.device.type == "cpu" else min(cores - 2, MOST_WORKERS))
        workers = min(self.options.workers or wanted, len(videos))
        sizes = [size_of(video.path) for video in videos]
        requests, total = [], sum(sizes)
        for video, own, size in zip(videos, names, sizes, strict=True):
            # A file that is much of the work would be left alone at the end, so it gets the cores.
            threads = min(max(cores // workers, cores * (3 * size > total), 1), 8)
            recipes = [self._recipes[name] for name in own]
            rate = None if recipes[0].rate == "native" else recipes[0].rate
            requests.append(
                Request(
                    video.path,
                    video.fps,
                    rate,
                    tuple(map(view_of, recipes)),
                    self.options.decoder,
                    threads,
                    recipes[0].skips_still,
                    video.ignore,
                )
            )
        return requests, workers


class _Progress:
    """In snippets. Videos not yet opened are taken to be like the others, byte for byte."""

    def __init__(self, videos: Sequence[Video], compute: Compute, could_be_cheaper: bool) -> None:
        self._sizes = [size_of(video.path) for video in videos]
        self._total_size, self._known_size, self._known_length = sum(self._sizes), 0, 0
        self._decoded, self._lengths, self._done = [0] * len(videos), dict[int, int](), 0
        self._bar = progress_bar(f"Extracting on {compute}", 0, "snippets")
        self._began, self._advises = time.monotonic(), could_be_cheaper
        self.close = self._bar.close

    def count(self, index: int, promised: int | None) -> float:
        """A snippet of a video whose header promises so many; or with None, its end. Returns how many are left."""
        self._decoded[index] += promised is not None
        self._done += promised is not None
        length = max(self._decoded[index], promised or 0)
        self._known_size += self._sizes[index] * (index not in self._lengths)
        self._known_length += length - self._lengths.get(index, 0)
        self._lengths[index] = length
        total = self._bar.total = round(self._known_length * self._total_size / self._known_size)
        self._bar.update(promised is not None)
        if self._advises and (spent := time.monotonic() - self._began) > SETTLED_SECONDS:
            self._advises = False
            if (seconds := spent * (total / max(self._done, 1) - 1)) > LONG_JOB_SECONDS:
                log.info("About %s left. --crops 1, into a new --name, is up to ten times as fast.", clock(seconds))
        return total - self._done
