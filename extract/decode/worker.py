"""The decoding process: its standard input is a socket, on which requests come in and snippets go out."""

import math
import pickle
import pkgutil
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.boxes import Box
from ...core.errors import VideoError
from ...core.progress import clock, counted
from ...core.timeline import SNIPPET_FRAMES, Span
from .frames import Decoder, Frame
from .snippets import UPRIGHT, Renderer, View, cut_snippets, orientation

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
    skips: bool = False
    """Whether still footage may go undecoded and unseen."""
    ignore: tuple[Box, ...] = ()


@dataclass(frozen=True)
class Snippet:
    pictures: list[Any]
    """For each view, by its kind: an array of frames; `Looks`; or the features of the motion."""
    span: Span
    expected: int
    """How many snippets the video's header promises, or 0."""


@dataclass(frozen=True)
class Finished:
    damage: str | None
    remark: str | None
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
        gaps, end = [], math.inf
        for _, pictures, span in snippets_of(decoder, request):
            places = decoder.expected_seconds * request.rate if request.rate else decoder.expected_frames
            yield Snippet(pictures, span, math.ceil(places / SNIPPET_FRAMES))
            gaps += [(end, span.start - end)] * (span.start > end)
            end = span.end
        if gaps:
            total, count = clock(sum(length for _, length in gaps)), counted(len(gaps), "gap")
            decoder.remarks.append(f"it has no pictures for {total}, in {count}, the first from {gaps[0][0]:.1f} s")
        damage, remark = ("; ".join(each) or None for each in (decoder.damage, decoder.remarks))
        yield Finished(damage, remark, decoder.assumed_fps)
    except Exception as error:  # Whatever a strange file provokes, it costs that file alone.
        yield error if isinstance(error, VideoError) else VideoError(f"decoding failed: {error!r}")


def snippets_of(decoder: Decoder, request: Request) -> Iterator[tuple[list[Frame], list[Any], Span]]:
    """Each snippet's frames, and its pictures for each view."""
    renderers, watcher = [Renderer(view, request.ignore) for view in request.views], None
    if any(view.kind != "frame" for view in request.views):
        from .still import StillGroups
        from .watching import Watcher

        first = (
            None if decoder.is_live else next(iter(create_decoder(request.path, request.fps, request.decoder)), None)
        )
        watcher = Watcher(orientation(first.picture) if first else UPRIGHT, request.ignore, request.skips)
        decoder.sift = StillGroups(watcher.grey, request.threads) if request.skips else None
    for snippet, span in cut_snippets(decoder, request.rate):
        pictures, seen = list[Any](), watcher and watcher.watch(snippet)
        for view, renderer in zip(request.views, renderers, strict=True):
            if not (watcher and seen) or view.kind == "frame":
                pictures.append(renderer.render(snippet))
            else:
                motion, due = seen
                pictures.append(
                    motion.features if view.kind == "motion" else watcher.render(snippet, view, motion.box, due)
                )
        yield snippet, pictures, span


def serve() -> None:
    with socket.socket(fileno=0) as channel, channel.makefile("rb") as requests, channel.makefile("wb") as replies:
        while requests.peek():
            for message in decode(pickle.load(requests)):
                pickle.dump(message, replies, protocol=5)
                replies.flush()
