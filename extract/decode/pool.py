"""Decoding in other processes, so that it overlaps with the networks and a hang or crash costs one video."""

import pickle
import queue
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress

from ...core.errors import VideoError
from .worker import Message, Request, Snippet

SILENT_SECONDS = 60
QUEUED_SNIPPETS_A_WORKER, QUEUED_IF_SKIPPING = 4, 128
"""A snippet that is skipped holds no picture."""
BUFFER_BYTES = 1 << 20
# -P keeps the working directory, where a user may have an `av.py`, off the import path.
COMMAND = [sys.executable, "-P", "-c", f"from {__package__}.worker import serve; serve()"]


class _Worker:
    """One decoding process, started when it is needed and again after it dies."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._silence: int | None = None
        """Seconds spent waiting for its next message, or None while nothing is awaited."""

    def decode(self, request: Request) -> Iterator[Message]:
        process = self._process or self._start()
        try:
            self._channel.sendall(pickle.dumps(request))
            while True:
                self._silence = 0
                message: Message = pickle.load(self._replies)
                self._silence = None
                yield message
                if not isinstance(message, Snippet):
                    return
        except (EOFError, OSError, pickle.UnpicklingError):
            hung = (self._silence or 0) >= SILENT_SECONDS
            self.close()
            yield VideoError(
                f"the decoder hung for {SILENT_SECONDS} s" if hung else f"the decoder crashed ({process.returncode})"
            )

    def _start(self) -> "subprocess.Popen[bytes]":
        """Over a socket, since large pipes count against a quota that all of a user's programs share."""
        self._channel, theirs = socket.socketpair()
        self._replies = self._channel.makefile("rb")
        with theirs:
            theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER_BYTES)
            # A session of its own keeps Ctrl-C away from it; it ends when the socket closes.
            self._process = subprocess.Popen(
                COMMAND,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        return self._process

    def tick(self) -> None:
        """Counting ticks rather than reading a clock spares a decoder whose whole job was suspended."""
        if (silence := self._silence) is not None:
            self._silence = silence + 1
            if silence >= SILENT_SECONDS:
                self.kill()

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def close(self) -> None:
        if process := self._process:
            self._process = self._silence = None
            with suppress(OSError), self._channel, self._replies, process:
                process.kill()


def decode_all(requests: Sequence[Request], workers: int) -> Generator[tuple[int, Message], None, None]:
    """Each message with the index of its request. Videos interleave; a video's messages come in order."""
    waiting = deque(enumerate(requests))
    light = all(r.skips and all(view.kind != "frame" and not view.places[1:] for view in r.views) for r in requests)
    replies: queue.Queue[tuple[int, Message] | Exception] = queue.Queue(
        workers * (QUEUED_IF_SKIPPING if light else QUEUED_SNIPPETS_A_WORKER)
    )
    stopping = threading.Event()
    pool = [_Worker() for _ in range(workers)]

    def feed(worker: _Worker) -> None:
        try:
            while not stopping.is_set():
                index, request = waiting.popleft()
                for message in worker.decode(request):
                    replies.put((index, message))
        except IndexError:
            pass
        except Exception as error:
            replies.put(error)
        finally:
            worker.close()

    def watch() -> None:
        while not stopping.wait(1):
            for worker in pool:
                worker.tick()

    threads = [threading.Thread(target=feed, args=[worker], daemon=True) for worker in pool]
    for thread in [*threads, threading.Thread(target=watch, daemon=True)]:
        thread.start()
    try:
        unfinished = len(requests)
        while unfinished:
            if isinstance(reply := replies.get(), Exception):
                raise reply
            unfinished -= not isinstance(reply[1], Snippet)
            yield reply
    finally:
        stopping.set()
        while any(thread.is_alive() for thread in threads):
            for worker in pool:
                worker.kill()
            with suppress(queue.Empty):
                replies.get(timeout=0.01)
