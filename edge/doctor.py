"""The checks behind `sealegs doctor`. Each imports what it needs, since that may be what broke."""

from __future__ import annotations

import argparse
import os
import platform
import pwd
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edge.cli import note
from edge.model_file import load_model
from edge.port_checks import check_access, holder_of, usb_ports
from edge.service.layout import NAME, Layout
from edge.settings import Settings, settings_from
from firmware_io.errors import SealegsError, TrackerError, UsageError
from firmware_io.sockets import is_socket_url, parse_socket

if TYPE_CHECKING:
    from firmware_io.trackers.address import TrackerAddress

_REINSTALL = f"Run: sudo {NAME} install-service"


class Finding(NamedTuple):
    check: str
    status: str  # "ok", "failed" or "skipped"
    detail: str
    fix: str | None = None


class Doctor:
    """With no source or config named, it checks the service, if there is one."""

    def __init__(self, args: argparse.Namespace, layout: Layout) -> None:
        self._args, self._layout = args, layout
        self._is_for_service = not (args.sources or args.config) and layout.config.exists()
        self._is_service_running = False
        self._settings = Settings()
        self._trackers: list[TrackerAddress] = []
        self._apps: list[str] = []
        self._bare_ports: list[Path] = []

    def examine(self) -> Iterator[Finding]:
        if self._is_for_service:
            self._args.config = self._layout.config
        yield (settings := _attempt("settings", self._read_settings))
        # Only root sees every holder, so look before ceasing to be root.
        holders = {t.port: holder_of(Path(t.port)) for t in self._trackers if _is_serial(t)}
        if self._is_for_service:
            yield self._become_service()
            if not self._layout.is_staged:
                yield _attempt("service", self._check_service)
        yield (interpreter := _attempt("interpreter", self._check_interpreter))
        yield _attempt("cache", self._check_cache)
        if "failed" in (settings.status, interpreter.status):
            yield Finding("kernels", "skipped", "these need the failures above fixed first")
            return
        yield (kernels := _attempt("kernels", self._check_kernels))
        if self._trackers or self._apps or self._args.config:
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
        args = self._args
        try:
            self._settings = settings_from(args)
        finally:  # the interpreter can be checked either way
            args.model = args.model or "default"

        from firmware_io.trackers.address import parse_tracker

        ports = [source for source in args.sources if source.startswith("/") and not args.config]
        self._bare_ports = list(map(Path, ports)) if args.sources else usb_ports()
        args.sources = [source for source in args.sources if source not in ports]
        self._apps = list(filter(is_socket_url, args.sources))
        self._trackers = [parse_tracker(url) for url in args.sources if url not in self._apps]
        return str(args.config or "from the command line")

    def _become_service(self) -> Finding:
        """For good: the service can write its cache, so root must never load code from it."""
        layout = self._layout
        if not layout.state.is_dir():
            return Finding("user", "failed", f"{layout.state} is missing", _REINSTALL)
        os.chdir(layout.state)
        owner = layout.state.stat().st_uid
        if os.getuid() not in (0, owner):
            advice = f"To check as the service's user, run: sudo {NAME} doctor"
            return Finding("user", "skipped", "the cache and permissions below are yours", advice)
        if os.getuid() != owner:
            account = pwd.getpwuid(owner)
            os.setgroups(os.getgrouplist(account.pw_name, account.pw_gid))
            os.setgid(account.pw_gid)
            os.setuid(owner)
        os.environ["SEALEGS_CACHE"] = str(layout.cache)
        return Finding("user", "ok", "checking as the service's user")

    def _check_service(self) -> str:
        if not self._layout.unit.exists():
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
        """An import proves nothing: tflite-runtime imports under numpy 2, and fails only here."""
        import numpy as np

        from edge.network import interpreter_package, open_interpreter

        interpreter = open_interpreter(load_model(self._args.model).flatbuffer)
        for tensor in interpreter.get_input_details():
            interpreter.set_tensor(tensor["index"], np.zeros(tensor["shape"], tensor["dtype"]))
        interpreter.invoke()
        return (
            f"{interpreter_package()} ran the model {self._args.model} (Python "
            f"{platform.python_version()}, numpy {np.__version__}, {platform.machine()})"
        )

    def _check_cache(self) -> str:
        from firmware_io.jit import cache_folder

        if folder := cache_folder():
            return f"{folder} can be written"
        fix = "Set SEALEGS_CACHE to a folder of your own."
        if self._is_for_service and os.environ.get("SEALEGS_CACHE") == str(self._layout.cache):
            fix = f"Delete {self._layout.cache} if it is there. {_REINSTALL}"
        raise UsageError(f"The compile cache cannot be written, so every start is slow. {fix}")

    def _check_kernels(self) -> str:
        from numba.core.event import install_recorder

        from edge.service.rehearsal import load_kernels
        from firmware_io.jit import cache_folder

        note("Loading the kernels. Compiling any that are not cached can take minutes.")
        try:
            with install_recorder("numba:compile") as compilations:
                load_kernels(self._args.model, self._settings, self._trackers)
        except SealegsError:
            raise
        except Exception as error:  # a damaged cache file can raise nearly anything
            raise UsageError(
                f"They do not load ({type(error).__name__}). Delete {cache_folder()}, then "
                f"run this again, or for the service: sudo {NAME} install-service"
            ) from error
        return "compiled just now" if compilations.buffer else "loaded from the cache"

    def _check_sources(self) -> str:
        from edge.service.rehearsal import check_run

        check_run(self._args, self._layout if self._is_for_service else None)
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
    from firmware_io.trackers.link import connect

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
