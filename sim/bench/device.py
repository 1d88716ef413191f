"""What Linux says about this machine and about a running process."""

import os
import platform
from pathlib import Path

_CPU0 = "/sys/devices/system/cpu/cpu0"
_PI_THROTTLED = "/sys/devices/platform/soc/soc:firmware/get_throttled"
_PI_FLAGS = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")


def describe_device() -> dict[str, str | float | None]:
    """None where the system does not say."""
    cpu = _field("/proc/cpuinfo", "model name") or _field("/proc/cpuinfo", "Model")
    millidegrees = _text("/sys/class/thermal/thermal_zone0/temp")
    return {
        "cpu": cpu or platform.processor() or None,
        "machine": platform.machine(),
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "governor": _text(f"{_CPU0}/cpufreq/scaling_governor"),
        "temperature_c": int(millidegrees) / 1000 if millidegrees else None,
        "throttling": _throttling(),
    }


def cpu_seconds(pid: int) -> float:
    """Of all its threads, to the nanosecond; /proc/PID/stat counts only in hundredths."""
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((_text(thread / "schedstat") or "0").split()[0]) for thread in threads) / 1e9


def memory_mb(pid: int, key: str = "VmHWM") -> float:
    """Peak resident memory, or with "VmRSS" the present figure."""
    return int((_field(f"/proc/{pid}/status", key) or "0").split()[0]) * 1024 / 1e6


def _throttling() -> str | None:
    if bits := _text(_PI_THROTTLED):  # bits 0-3 are now, and 16-19 since boot
        seen = int(bits, 16) | int(bits, 16) >> 16
        return ", ".join(name for i, name in enumerate(_PI_FLAGS) if seen >> i & 1) or "none"
    count = _text(f"{_CPU0}/thermal_throttle/core_throttle_count")
    return count and f"{count} times since boot"


def _text(path: str | Path) -> str | None:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return None


def _field(path: str, name: str) -> str | None:
    pairs = (line.partition(":") for line in (_text(path) or "").splitlines())
    return next((value.strip() for key, _, value in pairs if key.strip() == name), None)
