"""From timestamps, which may be absent, repeat, stall, leap or restart, to the seconds that a player shows."""

RESTART_SECONDS = 1.0
"""A timestamp that falls back by more means that the recorder's clock restarted."""
SPLICE_SECONDS = 10.0
"""In a broadcast format, players close up a leap of more than this."""
LEAST_STEP_SHARE = 0.1
LEAST_STEP_SECONDS = 0.0015
"""Stamps that are closer than both of these are no frame's time: muxers space frames a tick apart after a reset."""


class Clock:
    def __init__(self, step: float, start: float = 0.0, *, splices: bool = False, given: float | None = None) -> None:
        """The first frame is at `start`. A `given` step replaces the recent one wherever stamps fail."""
        self.step, self._given, self._splices = step, given, splices
        """The recent time between frames."""
        self.seconds = start - step
        self.mended = 0
        """How many frames had stamps that could not be believed."""
        self.first_mended = 0.0
        self.spliced: list[float] = []
        self._origin = self._stamp = self._owed = 0.0
        self._started = False

    def advance(self, stamp: float | None, *, gaps_are_losses: bool = False) -> int:
        """Move to the next frame, and return how many were lost before it."""
        before = self.seconds
        self.seconds += self.step
        if stamp is None:
            return 0
        rise, self._stamp = stamp - self._stamp, stamp
        if not self._started:
            self._started, self._origin = True, stamp - self.seconds
            return 0
        if 0 < rise < min(LEAST_STEP_SHARE * self.step, LEAST_STEP_SECONDS):
            self._after_stall(stamp, before)
            return 0
        if self._splices and rise > SPLICE_SECONDS + self.step:
            self.spliced.append(self.seconds)
            self._origin = stamp - self.seconds
        elif stamp - self._origin < before - RESTART_SECONDS:
            if rise == 0:
                self._mend(before)
            self._origin = stamp - self.seconds
        elif stamp - self._origin > before:
            self.seconds = stamp - self._origin
        gap = self.seconds - before
        self._owed = gap
        if gaps_are_losses:
            return max(round(gap / self.step) - 1, 0)
        # A running mean, so that one odd gap does not pass for the frame rate.
        self.step += (min(gap, 2 * self.step) - self.step) / 8
        return 0

    def _after_stall(self, stamp: float, before: float) -> None:
        """Frames that a network held up arrive together, and keep their stamps. More than the wait explains do not."""
        self._owed -= self.step
        if self._owed > -self.step and stamp - self._origin > before:
            self.seconds = stamp - self._origin
        else:
            self._mend(before)
            self._origin = stamp - self.seconds

    def _mend(self, before: float) -> None:
        self.step = self._given or self.step
        self.seconds = before + self.step
        self.first_mended = self.first_mended if self.mended else before
        self.mended += 1
