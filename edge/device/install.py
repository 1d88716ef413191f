"""Installing and removing the service. Either may be repeated."""

import json
import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sealegs.base.errors import UsageError
from sealegs.base.writing import writing
from sealegs.edge.config import read_config
from sealegs.edge.device.service_files import NAME, PORT_GROUP, ServiceFiles, render
from sealegs.edge.device.udev import stable_name, udev_rule
from sealegs.firmware_io.sockets import is_socket_url
from sealegs.firmware_io.trackers.address import TrackerAddress, parse_tracker

log = logging.getLogger(__name__)

_DEFAULT_SOURCES = ("udp://127.0.0.1:9750", "tcp://127.0.0.1:9750")
_DATA_FOLDERS = ("events", "recordings")
_PLAIN_PATH = re.compile(r"[\w./+@-]+")  # needs no quoting in a unit or in TOML


def install(files: ServiceFiles, sources: Sequence[str], allow: Sequence[str]) -> None:
    """The unit and a new config are only written once they have been shown to work."""
    _check_host(files)
    _check_program(files)
    os.umask(0o022)
    config = read_config(files.config) if files.config.exists() else None
    if config is not None:
        _refuse_changes(files, config, sources, allow)
    sources = sources or (_DEFAULT_SOURCES if config is None else config.get("sources", ()))
    trackers = {url: tracker for url in sources if (tracker := _serial_tracker(url))}
    rules = {url: rule for url, tracker in trackers.items() if (rule := udev_rule(tracker))}

    user = None if files.is_staged else add_user(files.root)
    make_folders(files, user)
    if config is None:
        urls = [_with_stable_name(url) if url in rules else url for url in sources]
        _create_config(files, urls, allow, user)
    else:
        check_as_service(files, files.config, user)
    paths = {"config": files.config, "state": files.state, "cache": files.cache}
    _write(
        files.unit, render("sealegs.service", python=sys.executable, wearers=files.wearers, **paths)
    )
    for url, tracker in trackers.items():
        _name_port(files, tracker, rules.get(url))
    _link_command(files)
    print(f"{'Wrote' if config is None else 'Kept'} the settings in {files.config}.")
    print(f"Staged under {files.root}; nothing was started." if files.is_staged else _start())


def uninstall(files: ServiceFiles) -> None:
    _check_host(files)
    if files.unit.exists() and not files.is_staged:
        _call("systemctl", "disable", "--now", NAME)
    for path in [files.unit, *files.rules.glob(f"70-{NAME}-*.rules")]:
        path.unlink(missing_ok=True)
    if files.command.resolve().is_relative_to(files.program):
        files.command.unlink()
    if files.cache.is_dir():
        shutil.rmtree(files.cache)
    if (files.program / "pyvenv.cfg").is_file():  # and not, say, a checkout kept there
        shutil.rmtree(files.program)
    if not files.is_staged:
        _reload()
    print(f"Removed the service. Kept {files.config}, {files.state} and the user who owns it.")


def add_user(root: Path) -> str:
    account = f'u {NAME} - "Sealegs service" /var/lib/{NAME}'
    _call("systemd-sysusers", f"--root={root}", "--inline", account, f"m {NAME} {PORT_GROUP}")
    return NAME


def make_folders(files: ServiceFiles, user: str | None) -> None:
    """systemd would make these at the first start, but the kernels are compiled before that."""
    for folder in (files.cache, files.state, *map(files.state.joinpath, _DATA_FOLDERS)):
        folder.mkdir(parents=True, exist_ok=True)
        if user:
            _call("chown", "--no-dereference", f"{user}:", str(folder))


def check_as_service(files: ServiceFiles, config: Path, user: str | None) -> None:
    """Check `config` and compile its kernels, as `user` and with the unit's environment."""
    log.info("Checking the settings. Without a wheel, compiling the kernels can take minutes.")
    command = [
        sys.executable,
        "-I",
        "-m",
        "sealegs.edge.device.preflight",
        str(config),
        str(files.root),
    ]
    become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"] if user else []
    environment = {"SEALEGS_CACHE": str(files.cache), "PATH": os.defpath}
    done = subprocess.run(
        [*become, *command], cwd=files.state, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2] or f"It ended with {done.returncode}."
        raise UsageError(f"The service would not start: {reason}")


def _check_host(files: ServiceFiles) -> None:
    if files.is_staged:
        return
    if os.geteuid():
        raise UsageError("Changing the service needs root. Run this again with sudo.")
    if not Path("/run/systemd/system").is_dir():
        raise UsageError("This system does not run systemd. Start `sealegs run` another way.")


def _check_program(files: ServiceFiles) -> None:
    for path in (Path(sys.executable), Path(__file__).parents[3]):
        files.refuse_hidden(path, "In the Sealegs folder, run: sudo deploy/pi/install.sh")
    for path in (Path(sys.executable), files.root):
        if not _PLAIN_PATH.fullmatch(str(path)):
            raise UsageError(f"{str(path)!r} has spaces or symbols. Use a plainer path.")


def _refuse_changes(
    files: ServiceFiles, config: dict[str, Any], sources: Sequence[str], allow: Sequence[str]
) -> None:
    """An existing config is never rewritten, so refuse arguments that differ from it."""
    asked, kept = (set(map(_with_stable_name, s)) for s in (sources, config.get("sources", ())))
    if (asked and asked != kept) or (allow and set(allow) != set(config.get("allow", ()))):
        raise UsageError(
            f"{files.config} has other settings, and is never overwritten. "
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
    files: ServiceFiles, sources: Sequence[str], allow: Sequence[str], user: str | None
) -> None:
    # A JSON list of strings is a TOML one too.
    lists = {"sources": json.dumps(list(sources)), "allow": json.dumps(list(allow))}
    with writing(files.config, public=True) as file:
        file.write(render("sealegs.toml", state=files.state, **lists).encode())
        file.flush()
        check_as_service(files, Path(file.name), user)


def _name_port(files: ServiceFiles, tracker: TrackerAddress, rule: str | None) -> None:
    """While an adapter is unplugged, the rule that it has stays."""
    name = stable_name(tracker)
    path = files.rules / f"70-{name}.rules"
    if rule:
        _write(path, rule)
        print(f"The adapter at {Path(tracker.port).resolve()} is named /dev/{name}.")
    elif not (path.exists() or Path(tracker.port).exists()):
        log.info(f"{tracker.port} is not there. Plug it in and run this again for a stable name.")


def _link_command(files: ServiceFiles) -> None:
    script = files.program / "bin" / NAME
    if script.exists() and not os.path.lexists(files.command):
        files.command.parent.mkdir(parents=True, exist_ok=True)
        files.command.symlink_to(script)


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
    with writing(path, public=True) as file:
        file.write(text.encode())


def _call(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        reason = " ".join(done.stderr.split())
        raise UsageError(f"`{' '.join(command)}` failed ({reason}). Fix that and run this again.")
