"""Video files, packet by packet, with PyAV."""

from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from ...core.errors import VideoError
from ...core.progress import counted
from ...core.timeline import is_gap
from ...data_manifests.containers import (
    BARE_STREAMS,
    MOST_PIXELS,
    complaints,
    declared_fps,
    open_video,
    pixels_of,
    video_tracks,
)
from .clock import SPLICE_SECONDS, Clock
from .frames import Decoder, Frame
from .gops import grouped

REORDER_FRAMES = 32
"""A packet's damage shows in frames at most this far on."""
LEAST_LEAD_SECONDS = 0.25
"""Sound often starts a little before the pictures, and no one would call that the video's start."""
BROADCAST_FORMATS = ("mpegts", "mpeg", "ogg", "dhav")
LIKE_SIZE = 1 / 4
MOST_FAULTS_NAMED = 5

Timed = tuple[av.VideoFrame, int | None, int | None]
"""A picture with its stamp and its duration, in ticks."""


class PyAvDecoder(Decoder):
    _faults = 0
    _frames_since_fault = 0
    _before_key = 0
    """Packets that come before the first key frame, and so cannot be decoded."""

    def __iter__(self) -> Iterator[Frame]:
        container, stream = open_video(self.path, self.fallback_fps)
        with container:
            kind, tick, has_size = container.format.name, float(stream.time_base or 0), stream.width > 0
            bare, splices = kind in BARE_STREAMS, kind in BROADCAST_FORMATS
            rate = declared_fps(container, stream)
            if not rate or (bare and (self.fps or rate == self.fallback_fps)):
                rate = self.fallback_fps
                self.remarks += [] if self.fps else [f"no rate is declared, so {rate:g} a second is assumed (--fps)"]
            start = (container.start_time or 0) / av.time_base
            self.expected_seconds = (container.duration or 0) / av.time_base
            self.expected_frames = round(self.expected_seconds * rate)
            promised = stream.frames / rate if kind == "avi" else (stream.duration or 0) * tick or self.expected_seconds
            indexed = stream.frames if kind.startswith("mov") else 0
            self._name_other_tracks(container)
            pixel_aspect = float(stream.sample_aspect_ratio or 0)

        clock, number, lost, faults, faulty_at = Clock(1 / rate), -1, 0, 0, list[float]()
        for picture, ticks, length in self._pictures():
            stamp = None if ticks is None or bare else ticks * tick  # FFmpeg makes up those of a bare stream, badly.
            if number < 0:
                number += (unseen := self._before_key * picture.key_frame)
                lead = stamp - start if stamp is not None and kind != "avi" else unseen / rate
                lead = unseen / rate if splices and lead > unseen / rate + SPLICE_SECONDS else lead
                lead = lead if unseen or lead > LEAST_LEAD_SECONDS else 0.0
                clock = Clock(1 / rate, lead, splices=splices, given=self.fps and 1 / self.fps)
                if unseen:
                    self.damage.append(f"starts at {lead:.1f} s: {counted(unseen, 'frame')} lost before a key frame")
                    faults = self._faults
            after_fault = self._faults > 0 and self._frames_since_fault < REORDER_FRAMES
            missing = clock.advance(stamp, gaps_are_losses=after_fault)
            if self._faults > faults and not (faulty_at and clock.seconds < faulty_at[-1] + 1):
                faulty_at.append(clock.seconds - missing * clock.step)
            number, lost, faults = number + 1 + missing, lost + missing, self._faults
            self._frames_since_fault += 1
            duration = length * tick if length and not bare and not clock.mended else clock.step
            duration = clock.step if is_gap(duration, clock.step) else duration
            yield Frame(number, clock.seconds, duration, picture, clock.step, pixel_aspect)
        if number < 0 and not has_size:  # FFmpeg withholds a size that is past the limit.
            raise VideoError(f"its frames have no size, or one past the limit of {MOST_PIXELS:,} pixels")

        end = clock.seconds + clock.step
        faulty_at += [end] * (self._faults > faults)
        broke_off = bool(faulty_at and self._frames_since_fault < REORDER_FRAMES) or number + 1 < indexed
        if broke_off and promised > end + 2 * clock.step and not clock.spliced:
            self.damage.append(f"ends at {end:.1f} s of {round(promised, 1):g} s")
            faulty_at = [moment for moment in faulty_at if moment < end - 1]
        if faulty_at:
            where = ", ".join(f"{moment:.1f}" for moment in faulty_at[:MOST_FAULTS_NAMED])
            more = f" and {len(faulty_at) - MOST_FAULTS_NAMED} more places" * (len(faulty_at) > MOST_FAULTS_NAMED)
            cost = f", which cost {lost * clock.step:.1f} s ({counted(lost, 'frame')})" if lost else ""
            self.damage.append(f"faults in the stream at {where} s{more}{cost}")
        self._describe_clock(clock, rate if bare else None)

    def _describe_clock(self, clock: Clock, bare_rate: float | None) -> None:
        self.assumed_fps = bare_rate
        if clock.spliced:
            self.remarks.append(f"its clock leaps at {clock.spliced[0]:.1f} s, which is closed up as players do")
        if clock.mended:
            self.assumed_fps = self.fps or round(1 / clock.step, 3)
        if clock.mended * clock.step > 1:
            self.damage.append(
                f"its timestamps are implausible from {clock.first_mended:.1f} s, so {counted(clock.mended, 'frame')} "
                f"were timed at {self.assumed_fps:.4g} a second (--fps)"
            )

    def _name_other_tracks(self, container: InputContainer) -> None:
        main, *others = video_tracks(container)
        for track in others:
            if pixels_of(track) >= LIKE_SIZE * pixels_of(main) and not 0 < 20 * track.frames < main.frames:
                self.damage.append(
                    f"another video track ({track.width}×{track.height}) is not read; "
                    f"copy it out with ffmpeg -i FILE -map 0:{track.index} -c copy OTHER.mp4"
                )
            else:
                self.remarks.append(f"the small video track {track.index} is not read")

    def _pictures(self) -> Iterator[Timed]:
        """Threads lose frames around damage, so at the first fault one thread starts over and takes its place."""
        given = 0
        if self.threads > 1:
            for picture in self._decode(self.threads):
                if self._faults:
                    break
                given += 1
                yield picture
            if not self._faults:
                return
            self._faults = 0
        yield from islice(self._decode(1), given, None)

    def _decode(self, threads: int) -> Iterator[Timed]:
        container, stream = open_video(self.path, self.fallback_fps)
        stream.thread_type, stream.thread_count = "FRAME", threads
        kind = container.format.name
        stamp = attrgetter("dts" if kind == "avi" else "pts")  # AVI stores no presentation times.
        # Where frames are reordered, only presentation times tell which of them a skipped group held.
        can_skip = not (stream.codec_context.has_b_frames and (kind == "avi" or kind in BARE_STREAMS))

        def decoded(packet: Any) -> Iterator[Timed]:
            try:
                pictures = stream.decode(packet)
            except av.FFmpegError:
                self._note_fault()
                return
            for picture in pictures:
                if picture.is_corrupt:
                    self._note_fault()
                yield picture, stamp(picture), picture.duration

        def stand_ins(picture: av.VideoFrame, packets: list[Any]) -> list[Timed]:
            return sorted(((picture, stamp(packet), packet.duration) for packet in packets), key=lambda t: t[1] or 0)

        with container:
            groups = grouped(
                self._packets(container, stream), 1 / (declared_fps(container, stream) or self.fallback_fps)
            )
            sifted = self.sift(groups, stream) if self.sift and can_skip else ((group, None) for group in groups)
            shown = None
            for group, stand_in in sifted:
                if stand_in:
                    if not shown:
                        yield from decoded(None)  # None drains the codec.
                        stream.codec_context.flush_buffers()
                    yield from stand_ins(shown := stand_in, group.packets)
                    continue
                # Frames that are shown before the key frame lean on the group before, which may have been skipped.
                orphans = [p for p in group.packets if shown and (stamp(p) or 0) < (stamp(group.packets[0]) or 0)]
                orphans = orphans if stream.codec_context.has_b_frames and len(orphans) < REORDER_FRAMES else []
                yield from stand_ins(shown, orphans) if shown else ()
                for place, packet in enumerate([*group.packets, None]):
                    if place in group.faulty:
                        self._note_fault()
                    if packet and packet not in orphans:
                        yield from decoded(packet)
                shown = None
            if not shown:
                yield from decoded(None)

    def _packets(self, container: InputContainer, stream: VideoStream) -> Iterator[tuple[Any, bool]]:
        """Each with whether it is faulty. None is no packet, but a fault."""
        packets, keyed = container.demux(stream), False
        self._before_key = 0
        while True:
            try:
                with complaints() as said:  # Matroska tells of a hole or an early end only there.
                    packet = next(packets)
            except StopIteration:
                return
            except (av.FFmpegError, IndexError):  # PyAV raises IndexError when damage invents a stream.
                yield None, True
                return
            if packet.size:
                keyed |= packet.is_keyframe
                self._before_key += not (keyed or packet.is_discard)
            yield (
                packet if packet.size else None,
                packet.is_corrupt or any(by == container.format.name for _, by, _ in said),
            )

    def _note_fault(self) -> None:
        self._faults += 1
        self._frames_since_fault = 0
