"""Video files with decord, for the kinds of file that it reads rightly."""

from collections.abc import Iterator
from itertools import pairwise

import av

from ...core.errors import VideoError
from ...data_manifests.containers import open_video, video_tracks
from ...data_manifests.media import source_files
from .clock import LEAST_STEP_SECONDS
from .frames import Decoder, Frame
from .pyav import LEAST_LEAD_SECONDS
from .snippets import orientation

CONTAINERS = {"mov", "matroska", "avi"}
PLAIN_COLOUR_SPACES = {2, 5, 6}
"""FFmpeg's numbers for unspecified and for BT.601."""
FULL_RANGE = 2


class DecordDecoder(Decoder):
    """decord does not report wrong frames, so the packets are read first and whatever is in doubt is refused."""

    def __iter__(self) -> Iterator[Frame]:
        import decord

        self._check_kind()
        times, duration = self._times()
        self.expected_frames, self.expected_seconds = len(times), times[-1] + duration
        try:
            reader = decord.VideoReader(str(self.path.absolute()), num_threads=self.threads)
            if len(reader) != len(times):
                raise _refusal(f"it counts {len(reader)} frames of {len(times)}")
            for number, seconds in enumerate(times):
                picture = av.VideoFrame.from_ndarray(reader.next().asnumpy(), format="rgb24")
                yield Frame(number, seconds, duration, picture)
        except (decord.DECORDError, RuntimeError, StopIteration) as error:
            raise _refusal(str(error).strip()[-100:]) from None

    def _check_kind(self) -> None:
        container, stream = open_video(self.path)
        with container:
            if container.format.name.partition(",")[0] not in CONTAINERS:
                raise _refusal(f"it loses frames of {container.format.name} streams")
            if (
                stream.codec_context.colorspace not in PLAIN_COLOUR_SPACES
                or stream.codec_context.color_range == FULL_RANGE
            ):
                raise _refusal("it knows only limited-range BT.601 colour")
            if len(video_tracks(container)) > 1 or len(source_files(self.path)) > 1:
                raise _refusal("it reads only the first track of one file")
            first = next(container.decode(stream))
            if first.time - (container.start_time or 0) / av.time_base > LEAST_LEAD_SECONDS:
                raise _refusal("the pictures start late")
            sideways, down, across = orientation(first)
            if (down != across) != sideways:
                raise _refusal("it ignores mirroring")

    def _times(self) -> tuple[list[float], float]:
        """Each frame's time, and the last one's duration."""
        container, stream = open_video(self.path)
        with container:
            packets = [
                (p.dts if container.format.name == "avi" else p.pts, p.duration, p.is_corrupt or p.is_discard)
                for p in container.demux(stream)
                if p.size
            ]
            tick, indexed = float(stream.time_base or 0), stream.frames * (container.format.name != "avi")
        stamps = sorted((stamp, duration or 1) for stamp, duration, doubt in packets if stamp is not None and not doubt)
        if not stamps or len(stamps) < max(len(packets), indexed):
            raise _refusal("it is damaged, trimmed by an edit list or without timestamps")
        if any((later - stamp) * tick < LEAST_STEP_SECONDS for (stamp, _), (later, _) in pairwise(stamps)):
            raise _refusal("its timestamps are implausible")
        return [(stamp - stamps[0][0]) * tick for stamp, _ in stamps], stamps[-1][1] * tick


def _refusal(cause: str) -> VideoError:
    return VideoError(f"decord cannot be trusted with this file ({cause}); use the default, --decoder pyav")
