"""List a folder's files with their states. A build with nothing to do spends most of its time here."""

import os
import struct
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import starmap
from typing import NamedTuple

State = tuple[int, int, int, int]
"""A file's ctime, mtime, size and inode."""
UNKNOWN: State = 0, 0, 0, 0
_PACKED = struct.Struct("<qqqQ")


class Listing(NamedTuple):
    """It is packed, since an object for each file would take longer than the system calls."""

    names: bytes
    """Each name is followed by a slash."""
    packed: bytes

    @classmethod
    def of(cls, states: Mapping[str, State]) -> "Listing":
        return cls(_joined([*states]), b"".join(starmap(_PACKED.pack, states.values())))

    def files(self) -> list[str]:
        return self.names.decode(errors="surrogatepass").split("/")[:-1]

    def states(self) -> dict[str, State]:
        return dict(zip(self.files(), _PACKED.iter_unpack(self.packed), strict=True))


def state_of(stat: os.stat_result) -> State:
    """A time that is centuries away, or an inode of 128 bits, loses its high bits."""
    return _fitted(stat.st_ctime_ns), _fitted(stat.st_mtime_ns), stat.st_size, stat.st_ino % 2**64


def _fitted(time: int) -> int:
    return (time + 2**63) % 2**64 - 2**63


def list_folder(folder: str) -> tuple[Listing, list[str]]:
    """A folder's files, and the names of its folders. Hidden ones are left out, and links to folders are files."""
    names, packed, folders, pack = [], bytearray(), [], _PACKED.pack
    with ExitStack() as held:
        place: int | str = folder
        if os.scandir in os.supports_fd:  # then `stat` need not resolve each full path
            held.callback(os.close, place := os.open(folder, os.O_RDONLY))
        for entry in held.enter_context(os.scandir(place)):
            if (name := entry.name)[0] == ".":
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(name)
                continue
            names.append(name)
            try:
                stat = entry.stat()
                packed += pack(stat.st_ctime_ns, stat.st_mtime_ns, stat.st_size, stat.st_ino)
            except OSError:  # a broken symlink
                packed += pack(*UNKNOWN)
            except struct.error:
                packed += pack(*state_of(stat))
    return Listing(_joined(names), bytes(packed)), folders


def _joined(names: list[str]) -> bytes:
    return "/".join([*names, ""]).encode(errors="surrogatepass")
