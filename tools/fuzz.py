"""Seeded mutation fuzzing of every parser. Only a SealegsError may escape.

Case N of a target depends only on the seed and N. Each input is saved under build/fuzz before it
is tried, so one that crashes the interpreter is left there too.
"""

import argparse
import faulthandler
import io
import json
import math
import sys
import time
import traceback
import warnings
import zipfile
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import msgpack
import numpy as np

from sealegs.base.errors import OpenQuestions, SealegsError
from sealegs.edge.events import pack_event, read_events
from sealegs.edge.model.file import SHIPPED, load_model
from sealegs.edge.pipeline import Pipeline, hello
from sealegs.firmware_io.delimited.cells import read_cells
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.recordings.session_file import SessionWriter
from sealegs.firmware_io.router import EntryKind, Router
from sealegs.firmware_io.samples import Kind, make_samples
from sealegs.firmware_io.trackers.address import parse_tracker
from sealegs.firmware_io.trackers.decoder import Decoder
from sealegs.sim.emulators import encode
from sealegs.sim.wearer import simulate_wearer

FOLDER = Path("build/fuzz")
_SLOW_S = 5.0  # of CPU, for an input of a few kilobytes
_TRACKERS = (
    "flock?scale=36&rate=60",
    "flock?sensors=3&scale=72&rate=100&head_mount=90,0,0",
    "fastrak?sensors=2",
    "fastrak?sensors=2&format=ascii",
    "liberty?roles=torso,head&stations=1,2",
    "patriot?units=cm",
    "hatire?rate=50&angles=yaw,-pitch,roll&position=x,z,y",
    "opentrack://[::1]:4242?allow=::1",
)
_TOKENS = (
    *(b"nan", b"inf", b"-", b"1e999", b"9" * 30, b",", b";", b"\t", b'"', b"(", b"\r\n", b"\0"),
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"\xff" * 8, b"\x00\x00\x80\x7f", b"\x91" * 2000, b"%", b"&"),
)
_ODD_VALUES: list[Any] = [None, True, -1, 0, 2**63, 1e308, math.nan, -math.inf, "x", b"", [], {}]


class Target(NamedTuple):
    examples: Sequence[bytes]
    mutate: Callable[[bytes, Random], bytes]
    parse: Callable[[Path], object]


def mutate_bytes(data: bytes, rng: Random) -> bytes:
    edited = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 4, 16))):
        at = int(len(edited) * rng.random() ** rng.choice((1, 3)))  # headers get extra attention
        span, elsewhere = rng.choice((0, 1, 1, 2, 8, 64, len(edited))), rng.randrange(len(data))
        edited[at : at + span] = rng.choice(
            (
                b"",
                rng.randbytes(min(span, 64) or 1),
                bytes(byte ^ 1 << rng.randrange(8) for byte in edited[at : at + min(span, 8)]),
                rng.choice(_TOKENS),
                data[elsewhere : elsewhere + rng.randrange(200)],
            )
        )
    return bytes(edited)


def mutate_msgpack(data: bytes, rng: Random) -> bytes:
    """Often leaves the syntax whole, so that the checks behind it are reached."""
    if rng.random() < 0.5:
        return mutate_bytes(data, rng)
    objects = list(msgpack.Unpacker(io.BytesIO(data)))
    _replace_a_value(objects, rng)
    return b"".join(map(msgpack.packb, objects))


def mutate_model(data: bytes, rng: Random) -> bytes:
    """Often edits inside the appended archive, whose checksums would stop any other change."""
    if rng.random() < 0.3:
        return mutate_bytes(data[::-1], rng)[::-1]
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
        edited = io.BytesIO(data[: archive.infolist()[0].header_offset])
    with zipfile.ZipFile(edited, "a") as archive:
        for name, content in members.items():
            fields = json.loads(content)
            _replace_a_value(fields, rng)
            archive.writestr(zipfile.ZipInfo(name), json.dumps(fields, default=repr))
    return edited.getvalue()


def _replace_a_value(container: Any, rng: Random) -> None:
    keys = list(container) if isinstance(container, dict) else range(len(container))
    key = keys[int(len(keys) * rng.random() ** rng.choice((1, 4)))]
    if isinstance(container[key], dict | list) and container[key] and rng.random() < 0.85:
        _replace_a_value(container[key], rng)
    else:
        container[key] = rng.choice(_ODD_VALUES)


def _decode(url: str, path: Path) -> None:
    data, decoder = path.read_bytes(), Decoder(parse_tracker(url))
    size = 48 if url.startswith("opentrack") else 1 + len(data) % 97
    for at in range(0, len(data), size):
        samples = decoder.decode(data[at : at + size], at / 3000)
        if not (np.isfinite(samples["values"]).all() and (samples["t"] <= at / 3000).all()):
            raise AssertionError(f"unusable samples: {samples}")


def _parse_address(path: Path) -> None:
    address = parse_tracker(path.read_bytes().decode(errors="surrogateescape"))
    if parse_tracker(address.url) != address:
        raise AssertionError(f"{address.url} does not parse back")


def _read_recording(options: ReadOptions, path: Path) -> None:
    deque(open_recording(path, options).blocks(), maxlen=0)


def _receive_message(path: Path) -> None:
    Router([], has_app=True).feed((EntryKind.MESSAGE, 1.0, "127.0.0.1", path.read_bytes()))


def _read_model(path: Path) -> None:
    Pipeline(load_model(path))


def _read_profile(path: Path) -> None:
    Pipeline().restore_profile(path.read_bytes())


def _tables(poses: Any) -> list[bytes]:
    def table(header: str, row: str) -> bytes:
        rows = [row.format(*pose, t=i / 60, ms=17 * i) for i, pose in enumerate(poses[:, 0])]
        return "\n".join([header, *rows]).encode()

    numbers = ",".join(["{:.4f}"] * 7)
    plain = table("t,head_x,head_y,head_z,head_qx,head_qy,head_qz,head_qw", "{t:.4f}," + numbers)
    return [
        plain,
        table("participant,t,speed,report", "P1,{t:.4f},{:.4f},3"),
        b"Session 1\n\n" + plain.replace(b",", b";").replace(b".", b","),
        table(
            "Timestamp,HeadPosition,HeadRotation",
            '2024-05-01T10:00:00.{ms:03}Z,"({:.2f}, {:.2f}, {:.2f})","({}, {}, {}, {})"',
        ),
        table("time_ms\tx\ty\tz\tyaw\tpitch\troll\treport", "{ms}\t" + numbers.replace(",", "\t")),
        table("time,device,x,y,z,qx,qy,qz,qw", "{t:.4f},HMD," + numbers),
        table("time," + ",".join(f"m{i}" for i in range(12)), "{t:.4f},1,0,0,{},0,1,0,{},0,0,1,{}"),
        table(
            "",
            '{{"time": {t:.4f}, "head": {{"position": [{}, {}, {}], "quat": [{}, {}, {}, {}]}}}}',
        ),
        table(
            "Format Version,1.23,Rotation Type,XYZ,Length Units,Meters\n\n"
            + "".join(f",{f',{name}' * 3}\n" for name in ("Rigid Body", "Head", "Position"))
            + "Frame,Time,X,Y,Z",
            "{ms},{t:.4f},{},{},{}",
        ),
    ]


def _session(frames: list[bytes], message: bytes) -> bytes:
    path = FOLDER / "example.slrec"
    path.unlink(missing_ok=True)
    header = {"trackers": [_TRACKERS[0]], "has_app": True, "settings": {"mssq": 10.0}}
    writer = SessionWriter(path, header, math.inf)
    writer.add((EntryKind.CONNECT, 0.0, 0, _TRACKERS[0].encode()))
    for i, frame in enumerate(frames[:10]):
        writer.add((EntryKind.BYTES, i / 60, 0, frame))
    writer.add((EntryKind.MESSAGE, 0.2, "127.0.0.1", message))
    writer.add((EntryKind.RATING, 0.25, 0, b"4.0"))
    writer.add((EntryKind.TICK, 0.3, 0, b""))
    writer.add((EntryKind.NEW_WEARER, 0.4, 0, b""))
    writer.close()
    return path.read_bytes()


def _event_log() -> bytes:
    pipeline = Pipeline()
    poses = simulate_wearer(np.zeros(1500), 60, seed=0, sensors=1)[:, 0]
    events = pipeline.push(make_samples(np.arange(len(poses)) / 60, Kind.HEAD, poses))
    return b"".join(map(pack_event, [hello(pipeline.model, pipeline.settings), *events]))


def targets() -> dict[str, Target]:
    poses = simulate_wearer(np.zeros(40), 60, seed=0)
    found = {}
    for number, url in enumerate(_TRACKERS):
        address = parse_tracker(url)
        frames = encode(address.scheme, poses[:, : len(address.roles)], text="ascii" in url)
        name, stream = f"{address.scheme}-{number}", [b"".join(frames)]
        found[f"codec-{name}"] = Target(stream, mutate_bytes, partial(_decode, url))
        if not address.is_udp:
            read = partial(_read_recording, ReadOptions(tracker=url))
            found[f"capture-{name}"] = Target(stream, mutate_bytes, read)
    pose = poses[0, 0].tolist()
    message = msgpack.packb(
        {
            "t": 1.5,
            "device": "a",
            "participant": "P1",
            "axes": "unity",
            "head": pose,
            "rig": pose,
            "speed": 1.0,
        }
        | {"report": 3, "mssq": 20, "pause": False, "teleport": True, "new_wearer": False}
    )
    read = partial(_read_recording, ReadOptions(axes="unity", units="m", angle_unit="deg"))
    return found | {
        "address": Target([url.encode() for url in _TRACKERS], mutate_bytes, _parse_address),
        "table": Target(_tables(poses), mutate_bytes, read),
        "undeclared-table": Target(
            _tables(poses), mutate_bytes, partial(_read_recording, ReadOptions())
        ),
        "small-table": Target(_tables(poses), mutate_bytes, read_cells),
        "model": Target([(SHIPPED / "default.tflite").read_bytes()], mutate_model, _read_model),
        "profile": Target([Pipeline().save_profile()], mutate_bytes, _read_profile),
        "message": Target([message], mutate_msgpack, _receive_message),
        "session": Target([_session(encode("flock", poses[:, :1]), message)], mutate_msgpack, read),
        "events": Target([_event_log()], mutate_msgpack, lambda path: list(read_events(path))),
    }


def fuzz(name: str, target: Target, seed: int, seconds: float) -> int:
    """Prints one line, and each distinct failure. Returns how many of those there were."""
    path, failures = FOLDER / f"{name}.input", set[tuple[str, int | None]]()
    for example in target.examples:  # a refused example would make its mutations pointless
        path.write_bytes(example)
        with suppress(OpenQuestions):  # these come after everything has been looked at
            target.parse(path)
    case, refused, deadline = 0, 0, time.monotonic() + seconds
    while time.monotonic() < deadline:
        case += 1
        rng = Random(f"{seed} {name} {case}")
        path.unlink(missing_ok=True)  # ext4 waits for the disk when a file is rewritten in place
        path.write_bytes(target.mutate(rng.choice(target.examples), rng))
        started_s = time.process_time()
        try:
            try:
                target.parse(path)
            except SealegsError:
                refused += 1
            if time.process_time() - started_s > _SLOW_S:
                raise TimeoutError(f"took over {_SLOW_S} s")
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (frame.filename, frame.lineno) not in failures:
                failures.add((frame.filename, frame.lineno))
                kept = path.rename(FOLDER / f"{name}-{seed}-{case}.failed")
                print(f"{kept}:", *traceback.format_exception(error, limit=-2), file=sys.stderr)
    print(f"{name:20}{case:8} inputs{refused:8} refused{len(failures):4} failures", flush=True)
    return len(failures)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="beginnings of target names (default: all)")
    parser.add_argument("--seconds", type=float, default=60, help="shared among the targets")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    faulthandler.enable()
    FOLDER.mkdir(parents=True, exist_ok=True)
    chosen = {k: v for k, v in targets().items() if k.startswith(tuple(args.only) or "")}
    if not chosen:
        parser.error("no target has such a name")
    warnings.simplefilter("error", RuntimeWarning)  # a user would see these as noise on stderr
    seconds = args.seconds / len(chosen)
    return int(sum(fuzz(name, target, args.seed, seconds) for name, target in chosen.items()) > 0)


if __name__ == "__main__":
    sys.exit(main())
