"""The decoding process: requests come in on standard input, and snippets go out on standard output."""

import math
import os
import pickle
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.errors import VideoError
from ...core.timeline import SNIPPET_FRAMES, Timeline
from .frames import Decoder
from .snippets import Renderer, Snipper, View

DECODERS = {"pyav": "pyav:PyAvDecoder", "decord": "decord:DecordDecoder"}


@dataclass(frozen=True)
class Request:
    path: Path
    fps: float | None
    """The manifest's rate, for a source without one."""
    rate: float | None
    views: tuple[View, ...]
    decoder: str = "pyav"
    threads: int = 1


@dataclass(frozen=True)
class Snippet:
    pictures: list[NDArray[np.uint8]]
    """One array for each view."""
    expected: int
    """How many snippets the video's header promises, or 0."""


@dataclass(frozen=True)
class Finished:
    timeline: Timeline
    damage: str | None
    assumed_fps: float | None


Message = Snippet | Finished | VideoError


def create_decoder(path: Path, fps: float | None, name: str = "pyav", threads: int = 1) -> Decoder:
    location = "folder:FolderDecoder" if path.is_dir() else DECODERS[name]
    decoder: Decoder = pkgutil.resolve_name(f"{__package__}.{location}")(path, fps, threads)
    return decoder


def decode(request: Request) -> Iterator[Message]:
    """A video's snippets, then `Finished`; or at any point an error."""
    try:
        decoder = create_decoder(request.path, request.fps, request.decoder, request.threads)
        snipper, renderers = Snipper(request.rate), [Renderer(view) for view in request.views]
        for snippet in snipper.cut(decoder):
            places = decoder.expected_seconds * request.rate if request.rate else decoder.expected_frames
            yield Snippet([renderer.render(snippet) for renderer in renderers], math.ceil(places / SNIPPET_FRAMES))
        yield Finished(snipper.timeline(decoder.lost_at_end), decoder.damage, decoder.assumed_fps)
    except Exception as error:  # Whatever a strange file provokes, it costs that file alone.
        yield error if isinstance(error, VideoError) else VideoError(f"decoding failed: {error!r}")


def serve() -> None:
    with os.fdopen(0, "rb") as requests, os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # A library that prints must not write into the replies.
        while requests.peek():
            for message in decode(pickle.load(requests)):
                pickle.dump(message, replies, protocol=5)
                replies.flush()
