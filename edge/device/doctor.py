"""The checks behind `sealegs doctor`. Each imports its own packages, which may be broken."""

from __future__ import annotations

import logging
import os
import platform
import pwd
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sealegs.base.errors import SealegsError, TrackerError, UsageError
from sealegs.edge.config import RunConfig
from sealegs.edge.device.port_checks import check_access, holder_of, usb_ports
from sealegs.edge.device.service_files import NAME, ServiceFiles
from sealegs.edge.model.file import load_model
from sealegs.firmware_io.sockets import is_socket_url, parse_socket

log = logging.getLogger(__name__)

if TYPE_CHECKING:
    from sealegs.firmware_io.trackers.address import TrackerAddress

_REINSTALL = f"Run: sudo {NAME} install-service"


class Finding(NamedTuple):
    check: str
    status: str  # "ok", "failed" or "skipped"
    detail: str
    fix: str | None = None


class Doctor:
    """With no source or config named, it checks the service, if there is one."""

    def __init__(self, config: RunConfig, config_file: Path | None, files: ServiceFiles) -> None:
        self._is_for_service = not (config.sources or config_file) and files.config.exists()
        self._config, self._files = config, files
        self._config_file = files.config if self._is_for_service else config_file
        self._is_service_running = False
        self._trackers: list[TrackerAddress] = []
        self._apps: list[str] = []
        self._bare_ports: list[Path] = []

    def examine(self) -> Iterator[Finding]:
        yield (settings := _attempt("settings", self._read_settings))
        # Only root sees every holder, so look before ceasing to be root.
        holders = {t.port: holder_of(Path(t.port)) for t in self._trackers if _is_serial(t)}
        if self._is_for_service:
            yield self._become_service()
            if not self._files.is_staged:
                yield _attempt("service", self._check_service)
        yield (interpreter := _attempt("interpreter", self._check_interpreter))
        yield _attempt("cache", self._check_cache)
        if "failed" in (settings.status, interpreter.status):
            yield Finding("kernels", "skipped", "these need the failures above fixed first")
            return
        yield (kernels := _attempt("kernels", self._check_kernels))
        if self._trackers or self._apps or self._config_file:
            yield _attempt("sources", self._check_sources)
        for port in self._bare_ports:
            yield _attempt("port", partial(check_access, port))
        for tracker in self._trackers if kernels.status == "ok" else ():
            yield from self._examine_tracker(tracker, holders.get(tracker.port))
        for url in () if self._is_service_running else self._apps:
            yield _attempt("socket", partial(_check_socket, url))
        if not (self._trackers or self._apps):
            yield Finding("tracker", "skipped", "none was named, as in flock:///dev/ttyUSB0")

    def _read_settings(self) -> str:
        config = self._config = self._config.with_file(self._config_file)
        _ = config.settings  # refuses any that is out of range

        from sealegs.firmware_io.trackers.address import parse_tracker

        ports = [s for s in config.sources if s.startswith("/") and not self._config_file]
        self._bare_ports = list(map(Path, ports)) if config.sources else usb_ports()
        urls = [source for source in config.sources if source not in ports]
        self._config = replace(config, sources=urls)
        self._apps = list(filter(is_socket_url, urls))
        self._trackers = [parse_tracker(url) for url in urls if url not in self._apps]
        return str(self._config_file or "from the command line")

    def _become_service(self) -> Finding:
        """Give up root for good: the service can write its cache, and root must not run that."""
        files = self._files
        if not files.state.is_dir():
            return Finding("user", "failed", f"{files.state} is missing", _REINSTALL)
        os.chdir(files.state)
        owner = files.state.stat().st_uid
        if os.getuid() not in (0, owner):
            advice = f"To check as the service's user, run: sudo {NAME} doctor"
            return Finding("user", "skipped", "the cache and permissions below are yours", advice)
        if os.getuid() != owner:
            account = pwd.getpwuid(owner)
            os.setgroups(os.getgrouplist(account.pw_name, account.pw_gid))
            os.setgid(account.pw_gid)
            os.setuid(owner)
        os.environ["SEALEGS_CACHE"] = str(files.cache)
        return Finding("user", "ok", "checking as the service's user")

    def _check_service(self) -> str:
        if not self._files.unit.exists():
            raise UsageError(f"It has settings, but is not installed. {_REINSTALL}")
        done = subprocess.run(["systemctl", "is-active", NAME], capture_output=True, text=True)
        if done.returncode == 0:
            self._is_service_running = True
            return "running"
        if done.stdout.strip() == "activating":
            raise UsageError(
                "It is starting, or waiting to try again. "
                f"Fix any failure below, or read: journalctl -u {NAME} -n 20"
            )
        raise UsageError(f"It is not running. Run: sudo systemctl enable --now {NAME}")

    def _check_interpreter(self) -> str:
        """Runs the model, because tflite-runtime imports under numpy 2 and only fails when used."""
        import numpy as np

        from sealegs.edge.model.interpreter import interpreter_package, open_interpreter

        interpreter = open_interpreter(load_model(self._config.model_source).flatbuffer)
        for tensor in interpreter.get_input_details():
            interpreter.set_tensor(tensor["index"], np.zeros(tensor["shape"], tensor["dtype"]))
        interpreter.invoke()
        return (
            f"{interpreter_package()} ran the model {self._config.model_source} (Python "
            f"{platform.python_version()}, numpy {np.__version__}, {platform.machine()})"
        )

    def _check_cache(self) -> str:
        from sealegs.base.compiling.cache import cache_folder
        from sealegs.base.compiling.library import BUILT

        if BUILT.is_dir():
            return "not needed, as the kernels came compiled"
        if folder := cache_folder():
            return f"{folder} can be written"
        fix = "Set SEALEGS_CACHE to a folder of your own."
        if self._is_for_service and os.environ.get("SEALEGS_CACHE") == str(self._files.cache):
            fix = f"Delete {self._files.cache} if it is there. {_REINSTALL}"
        raise UsageError(f"The compile cache cannot be written, so every start is slow. {fix}")

    def _check_kernels(self) -> str:
        from sealegs.base.compiling.library import load_entries

        return f"loaded from {load_entries().__file__ or 'memory'}"

    def _check_sources(self) -> str:
        from sealegs.edge.device.preflight import check_run

        check_run(self._config, self._files if self._is_for_service else None)
        return "they suit the model and the settings"

    def _examine_tracker(self, tracker: TrackerAddress, holder: str | None) -> Iterator[Finding]:
        if _is_serial(tracker):
            yield (access := _attempt("port", partial(check_access, Path(tracker.port))))
            if access.status == "failed":
                return
        if self._is_service_running:
            stop = f"To test it, first run: sudo systemctl stop {NAME}"
            yield Finding("tracker", "skipped", f"{tracker.port} is left to the service", stop)
        else:
            yield _attempt("tracker", partial(_check_tracker, tracker, holder))


def _attempt(check: str, action: Callable[[], str]) -> Finding:
    try:
        return Finding(check, "ok", action())
    except SealegsError as error:
        cause, _, fix = str(error).partition(". ")
        return Finding(check, "failed", cause, fix)
    except ImportError as error:
        reason = str(error).strip().partition("\n")[0]
        fix = "In the Sealegs folder, run `pip install .`, or on a Pi `sudo deploy/pi/install.sh`."
        return Finding(check, "failed", f"A package does not load ({reason})", fix)
    except OSError as error:
        detail = f"{error.filename}: {error.strerror}"
        return Finding(check, "failed", detail, "Check the path and its permissions.")


def _is_serial(tracker: TrackerAddress) -> bool:
    return not tracker.is_udp and bool(tracker.port)


def _check_tracker(tracker: TrackerAddress, holder: str | None) -> str:
    from sealegs.firmware_io.trackers.link import connect

    # Look again, as compiling may have taken minutes.
    if holder := holder or (holder_of(Path(tracker.port)) if _is_serial(tracker) else None):
        raise TrackerError(
            f"{tracker.port} is in use by {holder}, and was left alone. "
            f"Stop that program first; for the service, run: sudo systemctl stop {NAME}"
        )
    link = connect(tracker)
    link.close()
    return f"the {tracker.tracker.name} sends poses as {link.address.url}"


def _check_socket(url: str) -> str:
    parse_socket(url).listen().close()
    return f"{url} is free"
