"""Folders of numbered pictures."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from ...core.errors import VideoError
from ...data_manifests.containers import check_frame_size
from ...data_manifests.media import source_files
from .frames import Decoder, Frame


class FolderDecoder(Decoder):
    def __iter__(self) -> Iterator[Frame]:
        files = source_files(self.path)
        fps = self.assumed_fps = self.fallback_fps
        self.expected_frames, self.expected_seconds = len(files), len(files) / fps
        self.remarks += [] if self.fps else [f"pictures have no times, so {fps:g} a second is assumed (--fps)"]
        self.remarks += [f"its numbering skips after {name}, which is closed up" for name in _before_holes(files)[:1]]
        unreadable = []
        for number, file in enumerate(files):
            try:
                with Image.open(file, formats=["JPEG", "PNG", "BMP", "TIFF", "WEBP"]) as image:
                    check_frame_size(*image.size)
                    picture = _to_frame(ImageOps.exif_transpose(image))
            except Image.DecompressionBombError as error:
                raise VideoError(f"{file.name} is past the limit on frame size ({error})") from None
            except (OSError, SyntaxError, ValueError):
                unreadable.append(f"{file.name} at {number / fps:.1f} s")
                self.lost_at_end += 1
                continue
            self.lost_at_end = 0
            yield Frame(number, number / fps, 1 / fps, picture)
        if unreadable:
            self.damage.append(f"{len(unreadable)} of {len(files)} pictures cannot be read, such as {unreadable[0]}")


def _before_holes(files: Sequence[Path]) -> list[str]:
    """If nearly all are numbered in even steps, which names that are times are not."""
    steps = np.diff([float(re.findall(r"\d+", file.stem)[-1][-15:]) for file in files])
    usual = steps == np.median(steps) if steps.size else steps > 0
    return [files[place].name for place in np.flatnonzero(~usual).tolist()] if usual.sum() > 0.9 * usual.size else []


def _to_frame(image: Image.Image) -> av.VideoFrame:
    if image.mode.startswith("I;16"):  # Pillow would clip a thermal camera's 16 bits to white.
        return av.VideoFrame.from_ndarray(np.asarray(image, np.uint16), format="gray16le")
    return av.VideoFrame.from_ndarray(np.asarray(image.convert("RGB")), format="rgb24")
