"""Bound the whole of an HTTP response. A read's time-out bounds only silence, and a server can trickle for ever."""

import time
from collections.abc import Callable, Iterator
from typing import cast

import httpx2

from pipeline.backends.faults import too_slow


def hooks(seconds: float) -> dict[str, list[Callable[..., None]]]:
    """For a client's `event_hooks`."""

    def start(request: httpx2.Request) -> None:
        request.extensions["deadline"] = time.monotonic() + seconds

    def bound(response: httpx2.Response) -> None:
        stream = cast(httpx2.SyncByteStream, response.stream)
        response.stream = _Bounded(stream, response.request.extensions["deadline"], seconds)

    return {"request": [start], "response": [bound]}


class _Bounded(httpx2.SyncByteStream):
    def __init__(self, stream: httpx2.SyncByteStream, deadline: float, seconds: float) -> None:
        self._stream, self._deadline, self._seconds = stream, deadline, seconds

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            if time.monotonic() > self._deadline:
                raise httpx2.ReadTimeout(too_slow(self._seconds))
            yield chunk

    def close(self) -> None:
        self._stream.close()
