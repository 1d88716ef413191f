"""Replays files in order. With several, worker processes spool their events to scratch files."""

import argparse
import copy
import multiprocessing
import pickle
import signal
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from edge.cli import note
from edge.events import Event, Hello, Status
from edge.hub import Hub
from edge.model_file import Model, load_model
from edge.pipeline import Pipeline, hello
from edge.settings import Settings, settings_from
from edge.sinks.output import Output
from firmware_io.errors import SealegsError
from firmware_io.inputs import Block
from firmware_io.recordings import Recording, open_recording
from firmware_io.samples import Kind
from firmware_io.tables.options import read_options_from

_BATCH_EVENTS = 256

# What replaying one file yields: remarks for the user, its hello, then batches of events.
Item = str | Hello | list[Event] | SealegsError


def open_for_replay(path: Path, args: argparse.Namespace) -> tuple[Recording, Model, Settings]:
    """A recording, with the model and settings it was made with unless `args` gives others."""
    recording = open_recording(path, read_options_from(args))
    args = copy.copy(args)
    settings = settings_from(args, recording.settings)
    model, recorded = load_model(args.model), recording.settings
    if args.model == recorded.get("model") and model.crc32 != recorded.get("model_crc32"):
        note(f"{path}: model {args.model} has changed since the live run, so events will differ.")
    return recording, model, settings


def blocks_to_replay(recording: Recording, settings: Settings) -> Iterator[Block]:
    """An MSSQ that was asked for now outranks the first wearer's in the recording."""
    overrides_mssq = settings.mssq not in (None, recording.settings.get("mssq"))
    for wearer, samples in recording.blocks():
        if overrides_mssq and wearer == 0:
            samples["values"][samples["kind"] == Kind.MSSQ, 0] = settings.mssq
        yield wearer, samples


def replay_events(recording: Recording, model: Model, settings: Settings) -> Iterator[list[Event]]:
    """A recording's events, batch by batch. Refuses at once a model that it cannot feed."""
    hub = Hub(model, settings, recording.contents, recording.device_name)

    def batches() -> Iterator[list[Event]]:
        for wearer, samples in blocks_to_replay(recording, settings):
            if events := hub.push(wearer, samples):
                yield events
        yield hub.finish()

    return batches()


def replay_files(args: argparse.Namespace, output: Output) -> bool:
    """False if any file failed; the others are still replayed."""
    greeting: Hello | None = None
    succeeded, first_wearer = True, 0
    for path, items in zip(args.files, _items_by_file(args), strict=True):
        started_s, next_wearer = time.monotonic(), first_wearer
        for item in items:
            if isinstance(item, str):
                note(f"{path}: {item}")
            elif isinstance(item, SealegsError):
                note(f"sealegs: {item}" if str(path) in str(item) else f"sealegs: {path}: {item}")
                succeeded = False
            elif isinstance(item, Hello):
                if greeting is None:
                    output.open(item)
                elif item != greeting:
                    output.send([item])
                greeting = item
            else:
                if len(args.files) > 1:
                    item = [_relabelled(event, first_wearer, path) for event in item]
                    next_wearer = max(next_wearer, *(1 + event.wearer for event in item))
                _send(item, output, started_s, args.pace)
        first_wearer = next_wearer
    return succeeded


def _send(events: list[Event], output: Output, started_s: float, pace: float | None) -> None:
    if pace is None:
        output.send(events)
        return
    for event in events:  # deadlines count from the start, so sleep errors do not add up
        time.sleep(max(started_s + event.t / pace - time.monotonic(), 0))
        output.send([event])


def _relabelled(event: Event, first_wearer: int, path: Path) -> Event:
    if isinstance(event, Status) and event.device is None:
        event = event._replace(device=str(path).encode(errors="replace").decode())
    return event._replace(wearer=first_wearer + event.wearer)


def _items_by_file(args: argparse.Namespace) -> Iterator[Iterator[Item]]:
    # Bad flags or a bad model fail once, here. Forked workers then inherit the loaded kernels.
    shared = copy.copy(args)
    settings, jobs = settings_from(shared), min(args.jobs, len(args.files))
    if jobs < 2:
        yield from (_replay(path, args) for path in args.files)
        return
    Pipeline(load_model(shared.model), settings).warm_up()
    # Ctrl-C is held back while forking, where it would be lost, and the workers never get it.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("fork").Pool(jobs) as pool,
    ):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        yield from map(_unspool, pool.imap(partial(_spool, args, folder), args.files))


def _replay(path: Path, args: argparse.Namespace) -> Iterator[Item]:
    batch: list[Event] = []
    failure, has_estimates = None, False
    try:
        recording, model, settings = open_for_replay(path, args)
        batches = replay_events(recording, model, settings)
        yield from (recording.description, hello(model, settings))
        for events in batches:
            batch += events
            has_estimates = has_estimates or any(event.type == "estimate" for event in events)
            if len(batch) >= _BATCH_EVENTS:
                yield batch
                batch = []
    except SealegsError as error:
        failure = error
    except OSError as error:
        failure = SealegsError(f"{error.strerror}. Check the path and its permissions.")
    if batch:
        yield batch
    if failure:
        yield failure
    elif not has_estimates:
        window_s = model.features.window_s
        yield f"no estimates; the model needs {window_s:g} s of poses with no gap and not frozen"


def _spool(args: argparse.Namespace, folder: str, path: Path) -> Path:
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as spool:
        for item in _replay(path, args):
            pickle.dump(item, spool)
    return Path(spool.name)


def _unspool(path: Path) -> Iterator[Item]:
    with path.open("rb") as spool:
        path.unlink()
        while spool.peek(1):
            yield pickle.load(spool)
