"""The file that carries a live run's wearers over a restart. It holds no poses."""

import logging
import time
import zlib
from pathlib import Path
from typing import Any

import msgpack

from sealegs.base.constants import FORGET_AFTER_S
from sealegs.base.errors import UsageError
from sealegs.base.files import reading
from sealegs.base.nonblocking import BackgroundSaver

log = logging.getLogger(__name__)

_MARK, _VERSION = b"sealegs-state", b"\x01"
_CHECKSUM_BYTES = 4
_MAX_BYTES = 1 << 20  # 64 wearers take about 600 KB


class StateFile:
    """`set_up` is whatever must be the same for the saved wearers to be this run's."""

    def __init__(self, path: Path, set_up: list[Any]) -> None:
        self._path, self._set_up = path, set_up
        self._saver = BackgroundSaver()
        if (content := self._read()).strip(b"\0") and not content.startswith(_MARK):
            raise UsageError(f"{path} is not a state file. Give --state another name.")

    def load(self) -> bytes | None:
        """The data of a `RESUME` entry, if the last run left anyone to resume."""
        if not (content := self._read()):
            return None
        body = content[len(_MARK + _VERSION) + _CHECKSUM_BYTES :]
        if content != _sealed(body):
            log.warning(f"{self._path} is damaged, or from another release. Wearers start afresh.")
            return None
        saved, now_unix_s = msgpack.unpackb(body), time.time()
        if saved["set_up"] != self._set_up or now_unix_s - saved["saved_unix_s"] > FORGET_AFTER_S:
            return None
        log.info(f"Carrying on with {len(saved['wearers'])} wearer(s) from {self._path}")
        return bytes(msgpack.packb(saved | {"now_unix_s": now_unix_s}))

    def save(self, saved: dict[str, Any]) -> None:
        self._saver.save(self._path, _sealed(msgpack.packb(saved | {"set_up": self._set_up})))

    def close(self) -> None:
        self._saver.close()

    def _read(self) -> bytes:
        if not self._path.is_file():
            return b""
        with reading(self._path), self._path.open("rb") as file:
            return file.read(_MAX_BYTES)


def _sealed(body: bytes) -> bytes:
    return _MARK + _VERSION + zlib.crc32(body).to_bytes(_CHECKSUM_BYTES) + body
