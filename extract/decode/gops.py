"""Groups of pictures: the packets from one key frame to the next."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import av
from av.video.stream import VideoStream

LEAST_SECONDS = 0.95
"""Shorter groups are joined, since some formats make every frame a key frame."""
MOST_PACKETS, MOST_BYTES = 1000, 32_000_000


@dataclass
class Group:
    packets: list[Any] = field(default_factory=list)
    faulty: set[int] = field(default_factory=set)
    """The places of packets that the container doubts. One past the last means that it broke off."""
    seconds: float = 0.0
    size: int = 0

    @property
    def is_whole(self) -> bool:
        return (
            bool(self.packets)
            and self.packets[0].is_keyframe
            and not self.faulty
            and not any(p.is_discard for p in self.packets)
        )


Sift = Callable[[Iterator[Group], VideoStream], Iterator[tuple[Group, av.VideoFrame | None]]]
"""Pairs each group with a picture to stand in for all its frames, or with None if it is to be decoded."""


def grouped(packets: Iterable[tuple[Any, bool]], step: float) -> Iterator[Group]:
    """`packets` come with whether they are faulty, and None is a break. `step` is the declared time between frames."""
    group = Group()
    for packet, faulty in packets:
        full = len(group.packets) >= MOST_PACKETS or group.size > MOST_BYTES
        if packet and (full or (packet.is_keyframe and group.seconds > LEAST_SECONDS)):
            yield group
            group = Group()
        if faulty:
            group.faulty.add(len(group.packets))
        if packet:
            group.packets.append(packet)
            first, group.size = group.packets[0], group.size + packet.size
            stamped = 0 if None in (packet.pts, first.pts) else (packet.pts - first.pts) * float(packet.time_base)
            group.seconds = max(group.seconds, stamped + step, len(group.packets) * step)
    yield group
