"""Installing and removing the service. Either may be repeated."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge.cli import note
from edge.service.adapters import stable_name, udev_rule
from edge.service.layout import NAME, Layout, render
from edge.settings import read_config
from firmware_io.errors import UsageError
from firmware_io.outputs import replacing
from firmware_io.sockets import is_socket_url
from firmware_io.trackers.address import TrackerAddress, parse_tracker

_DEFAULT_SOURCES = ("udp://127.0.0.1:9750", "tcp://127.0.0.1:9750")
_PORT_GROUP = "dialout"
_DATA_FOLDERS = ("events", "recordings")
_PLAIN_PATH = re.compile(r"[\w./+@-]+")  # needs no quoting in a unit or in TOML


def install(layout: Layout, sources: Sequence[str], allow: Sequence[str]) -> None:
    """The unit and a new config are only written once they have been shown to work."""
    _check_host(layout)
    _check_program(layout)
    os.umask(0o022)
    config = read_config(layout.config) if layout.config.exists() else None
    if config is not None:
        _refuse_changes(layout, config, sources, allow)
    sources = sources or (_DEFAULT_SOURCES if config is None else config.get("sources", ()))
    trackers = {url: tracker for url in sources if (tracker := _serial_tracker(url))}
    rules = {url: rule for url, tracker in trackers.items() if (rule := udev_rule(tracker))}

    user = None if layout.is_staged else add_user(layout.root)
    make_folders(layout, user)
    if config is None:
        urls = [_with_stable_name(url) if url in rules else url for url in sources]
        _create_config(layout, urls, allow, user)
    else:
        rehearse(layout, layout.config, user)
    paths = {"config": layout.config, "state": layout.state, "cache": layout.cache}
    _write(layout.unit, render("sealegs.service", python=sys.executable, **paths))
    for url, tracker in trackers.items():
        _name_port(layout, tracker, rules.get(url))
    _link_command(layout)
    print(f"{'Wrote' if config is None else 'Kept'} the settings in {layout.config}.")
    print(f"Staged under {layout.root}; nothing was started." if layout.is_staged else _start())


def uninstall(layout: Layout) -> None:
    _check_host(layout)
    if layout.unit.exists() and not layout.is_staged:
        _call("systemctl", "disable", "--now", NAME)
    for path in [layout.unit, *layout.rules.glob(f"70-{NAME}-*.rules")]:
        path.unlink(missing_ok=True)
    if layout.command.resolve().is_relative_to(layout.program):
        layout.command.unlink()
    if layout.cache.is_dir():
        shutil.rmtree(layout.cache)
    if (layout.program / "pyvenv.cfg").is_file():  # and not, say, a checkout kept there
        shutil.rmtree(layout.program)
    if not layout.is_staged:
        _reload()
    print(f"Removed the service. Kept {layout.config}, {layout.state} and the user who owns it.")


def add_user(root: Path) -> str:
    account = f'u {NAME} - "Sealegs service" /var/lib/{NAME}'
    _call("systemd-sysusers", f"--root={root}", "--inline", account, f"m {NAME} {_PORT_GROUP}")
    return NAME


def make_folders(layout: Layout, user: str | None) -> None:
    """Those that systemd would make at the first start, which is too late for compiling."""
    for folder in (layout.cache, layout.state, *map(layout.state.joinpath, _DATA_FOLDERS)):
        folder.mkdir(parents=True, exist_ok=True)
        if user:
            _call("chown", "--no-dereference", f"{user}:", str(folder))


def rehearse(layout: Layout, config: Path, user: str | None) -> None:
    """Check `config` and compile its kernels, as `user` and with the unit's environment."""
    note("Checking the settings and compiling the kernels. The first time can take minutes.")
    command = [sys.executable, "-I", "-m", "edge.service.rehearsal", str(config), str(layout.root)]
    become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"] if user else []
    environment = {"SEALEGS_CACHE": str(layout.cache), "PATH": os.defpath}
    done = subprocess.run(
        [*become, *command], cwd=layout.state, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2] or f"It ended with {done.returncode}."
        raise UsageError(f"The service would not start: {reason}")


def _check_host(layout: Layout) -> None:
    if layout.is_staged:
        return
    if os.geteuid():
        raise UsageError("Changing the service needs root. Run this again with sudo.")
    if not Path("/run/systemd/system").is_dir():
        raise UsageError("This system does not run systemd. Start `sealegs run` another way.")


def _check_program(layout: Layout) -> None:
    for path in (Path(sys.executable), Path(__file__).parents[2]):
        layout.refuse_hidden(path, "In the Sealegs folder, run: sudo deploy/pi/install.sh")
    for path in (Path(sys.executable), layout.root):
        if not _PLAIN_PATH.fullmatch(str(path)):
            raise UsageError(f"{str(path)!r} has spaces or symbols. Use a plainer path.")


def _refuse_changes(
    layout: Layout, config: dict[str, Any], sources: Sequence[str], allow: Sequence[str]
) -> None:
    """Repeating the first command is an upgrade. Anything else would be silently ignored."""
    asked, kept = (set(map(_with_stable_name, s)) for s in (sources, config.get("sources", ())))
    if (asked and asked != kept) or (allow and set(allow) != set(config.get("allow", ()))):
        raise UsageError(
            f"{layout.config} has other settings, and is never overwritten. "
            "Edit it, then run this again with no arguments."
        )


def _serial_tracker(url: str) -> TrackerAddress | None:
    if is_socket_url(url) or (tracker := parse_tracker(url)).is_udp:
        return None
    if not tracker.port.startswith("/"):
        raise UsageError(f"{url} names no port. Write it like {tracker.scheme}:///dev/ttyUSB0.")
    return tracker


def _with_stable_name(url: str) -> str:
    tracker = _serial_tracker(url)
    return replace(tracker, port=f"/dev/{stable_name(tracker)}").url if tracker else url


def _create_config(
    layout: Layout, sources: Sequence[str], allow: Sequence[str], user: str | None
) -> None:
    # A JSON list of strings is a TOML one too.
    lists = {"sources": json.dumps(list(sources)), "allow": json.dumps(list(allow))}
    with replacing(layout.config) as scratch:
        scratch.write_text(render("sealegs.toml", state=layout.state, **lists))
        rehearse(layout, scratch, user)


def _name_port(layout: Layout, tracker: TrackerAddress, rule: str | None) -> None:
    """While an adapter is unplugged, the rule that it has stays."""
    name = stable_name(tracker)
    path = layout.rules / f"70-{name}.rules"
    if rule:
        _write(path, rule)
        print(f"The adapter at {Path(tracker.port).resolve()} is named /dev/{name}.")
    elif not (path.exists() or Path(tracker.port).exists()):
        note(f"{tracker.port} is not there. Plug it in and run this again for a stable name.")


def _link_command(layout: Layout) -> None:
    script = layout.program / "bin" / NAME
    if script.exists() and not os.path.lexists(layout.command):
        layout.command.parent.mkdir(parents=True, exist_ok=True)
        layout.command.symlink_to(script)


def _start() -> str:
    os.sync()  # boards get unplugged, and half a compiled kernel would stop the next start
    _reload()
    _call("systemctl", "enable", NAME)
    if subprocess.run(["systemctl", "restart", NAME], capture_output=True).returncode:
        return "The service is installed but not up yet, and keeps trying. Run: sudo sealegs doctor"
    return "The service is running, and will start at boot."


def _reload() -> None:
    _call("systemctl", "daemon-reload")
    _call("udevadm", "control", "--reload")
    _call("udevadm", "trigger", "--subsystem-match=tty", "--settle")


def _write(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text)


def _call(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        reason = " ".join(done.stderr.split())
        raise UsageError(f"`{' '.join(command)}` failed ({reason}). Fix that and run this again.")
