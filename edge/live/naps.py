"""How long serial bytes may collect in the kernel. Waking costs far more than decoding them."""

from sealegs.base.constants import TICK_S

LONGEST_NAP_S = 0.5
SETTLING_S = 15.0  # a tracker's clock needs frequent reads until it has learned the true rate
_NAP_BYTES = 2048  # half of what a serial port holds before it makes the adapter wait


class Naps:
    def __init__(self, has_apps: bool) -> None:
        self._longest_s = TICK_S if has_apps else LONGEST_NAP_S  # apps' wearers need every tick
        self._connected_s: dict[int, float] = {}
        self._bytes: dict[int, int] = {}

    def connect(self, port: int, now_s: float) -> None:
        self._connected_s[port], self._bytes[port] = now_s, 1

    def count(self, port: int, size: int) -> None:
        self._bytes[port] += size

    def next_s(self, now_s: float) -> float:
        """What suits every port."""
        nap_s = self._longest_s
        for port, connected_s in self._connected_s.items():
            age_s = now_s - connected_s
            nap_s = min(
                nap_s,
                TICK_S if age_s < SETTLING_S else nap_s,
                age_s * _NAP_BYTES / self._bytes[port],
            )
        return nap_s
