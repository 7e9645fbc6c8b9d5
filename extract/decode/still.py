"""Telling still groups of pictures without decoding them in full."""

import statistics
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import av
from av.video.stream import VideoStream

from .gops import Group
from .motion import Grey, Habits, changes, is_something

UNSEEN_SECONDS = 2
"""The longest that still footage goes without a decoded picture, whatever its bit rate."""
SPIKE = 2
"""A packet this many times the usual largest one may be something briefer than that."""
STAND_IN_SECONDS = 10


class _Glance(NamedTuple):
    key: av.VideoFrame
    grey: Grey
    steady: bool
    """Whether the later pictures that were looked at are like the key frame."""


@dataclass(frozen=True)
class StillGroups:
    """A group is still if its key frame is like the next, and like a picture of each second but its last two.

    Packet sizes alone will not do: under noise or a constant bit rate, an incident does not show in them.
    """

    grey: Callable[[av.VideoFrame], Grey]
    threads: int

    def __call__(self, groups: Iterator[Group], stream: VideoStream) -> Iterator[tuple[Group, av.VideoFrame | None]]:
        habits, usual, stand_in, age = Habits(), deque[int](maxlen=31), None, 0.0
        glances = self._glances(groups, stream.codec_context.name, stream.codec_context.extradata)
        (group, glance), is_first = next(glances), True
        for following, next_glance in glances:
            largest = max((packet.size for packet in group.packets if not packet.is_keyframe), default=0)
            same = glance and next_glance and not is_something(habits.without(changes(glance.grey, next_glance.grey)))
            if still := glance and same and glance.steady:
                usual.append(largest)
            if glance and still and not is_first and largest <= SPIKE * statistics.median(usual):
                if not stand_in or age > STAND_IN_SECONDS:
                    stand_in, age = glance.key, 0.0
                age += group.seconds
            else:
                stand_in = None
            yield group, stand_in
            group, glance, is_first = following, next_glance, False
        yield group, None

    def _glances(
        self, groups: Iterator[Group], codec: str, header: bytes | None
    ) -> Iterator[tuple[Group, _Glance | None]]:
        """Groups do not depend on each other, so this is done for several at once."""
        ahead: deque[tuple[Group, Future[_Glance | None]]] = deque()
        with ThreadPoolExecutor(self.threads) as pool:
            for group in groups:
                ahead.append((group, pool.submit(self._glance, group, codec, header)))
                if len(ahead) > self.threads + 1:
                    yield ahead[0][0], ahead.popleft()[1].result()
            yield from ((group, glance.result()) for group, glance in ahead)

    def _glance(self, group: Group, codec: str, header: bytes | None) -> _Glance | None:
        if not group.is_whole:
            return None
        a_second = len(group.packets) / group.seconds
        count = 1 + round(max(group.seconds - UNSEEN_SECONDS, 0) * a_second)
        decoder: Any = av.CodecContext.create(codec, "r")
        decoder.extradata, decoder.thread_count, decoder.skip_frame = header, 1, "NONREF"
        decoder.options = {"skip_loop_filter": "all"} if count == 1 else {}  # Nothing is predicted from it.
        glance, due = None, 0.0
        try:
            for place, packet in enumerate([*group.packets[:count], None]):
                for picture in decoder.decode(packet):
                    if picture.is_corrupt:
                        return None
                    if not glance:
                        glance, due = _Glance(picture, self.grey(picture), True), place + a_second
                    elif place >= min(due, count - 1):
                        due = place + a_second
                        if is_something(changes(glance.grey, self.grey(picture))):
                            return glance._replace(steady=False)
        except av.FFmpegError:
            return None
        return glance
