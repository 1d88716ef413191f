"""Replays files in order. With several, worker processes spool their events to scratch files."""

import logging
import pickle
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from sealegs.base.errors import NotARecording, SealegsError
from sealegs.edge.config import RunConfig
from sealegs.edge.kernels.event_schema import Event, Hello, Status
from sealegs.edge.pipeline import Pipeline
from sealegs.edge.profiles import Profiles, open_profiles
from sealegs.edge.replay import Replay
from sealegs.edge.sinks.targets import Targets
from sealegs.firmware_io.recordings.folders import no_recording_found

log = logging.getLogger(__name__)

_BATCH_EVENTS = 256
_CUT_SHORT = "its worker was killed, perhaps for lack of memory. Replay it alone."

# What replaying one file yields: remarks for the user, its hello, then batches of events.
Item = str | Hello | list[Event] | SealegsError
Watch = Callable[[Path, bool, Iterator[Item]], Iterator[Item]]


def replay_files(
    files: Sequence[tuple[Path, bool]],
    config: RunConfig,
    targets: Targets,
    pace: float | None,
    jobs: int,
    watch: Watch | None = None,
) -> bool:
    """False if any file failed; the others are still replayed. `pace` is times real time.

    Each file comes with whether it was named. One that was only found may be no recording.
    `watch` passes on each file's items, and sees its wearers as that file alone numbers them.
    """
    paths = [path for path, _ in files]
    greeting: Hello | None = None
    succeeded, first_wearer = True, 0
    for (path, is_named), items in zip(files, _items_by_file(paths, config, jobs), strict=True):
        started_s, next_wearer = time.monotonic(), first_wearer
        for item in watch(path, is_named, items) if watch else items:
            if isinstance(item, str):
                log.info(f"{path}: {item}")
            elif isinstance(item, NotARecording) and not is_named:
                log.info(f"{path}: left out, as it holds no motion")
            elif isinstance(item, SealegsError):
                log.error(item if str(path) in str(item) else f"{path}: {item}")
                succeeded = False
            elif isinstance(item, Hello):
                if greeting is None:
                    targets.open(item)
                elif item != greeting:
                    targets.send([item])
                greeting = item
            else:
                if len(paths) > 1:
                    item = [_relabelled(event, first_wearer, path) for event in item]
                    next_wearer = max(next_wearer, *(1 + event.wearer for event in item))
                _send(item, targets, started_s, pace)
        first_wearer = next_wearer
    if succeeded and greeting is None:
        raise no_recording_found()
    return succeeded


def _send(events: list[Event], targets: Targets, started_s: float, pace: float | None) -> None:
    if pace is None:
        targets.send(events)
        return
    for event in events:  # deadlines count from the start, so sleep errors do not add up
        time.sleep(max(started_s + event.t / pace - time.monotonic(), 0))
        targets.send([event])


def _relabelled(event: Event, first_wearer: int, path: Path) -> Event:
    if isinstance(event, Hello):
        return event
    if isinstance(event, Status) and event.device is None:
        event = event._replace(device=str(path).encode(errors="replace").decode())
    return event._replace(wearer=first_wearer + event.wearer)


def _items_by_file(paths: Sequence[Path], config: RunConfig, jobs: int) -> Iterator[Iterator[Item]]:
    # Bad flags or a bad model fail once, here. Forked workers then inherit the loaded kernels.
    settings, jobs = config.settings, min(jobs, len(paths))
    if profiles := open_profiles(config):  # each file builds on those before it
        with closing(profiles):
            yield from (_replay(path, config, profiles) for path in paths)
        return
    if jobs < 2:
        yield from (_replay(path, config) for path in paths)
        return
    from sealegs.edge.workers import run_in_order

    Pipeline(config.model_source, settings).warm_up()
    with tempfile.TemporaryDirectory() as folder:
        spools = [Path(folder, str(number)) for number in range(len(paths))]
        outcomes = run_in_order(lambda i: _spool(paths[i], config, spools[i]), len(paths), jobs)
        for spool, is_finished in zip(spools, outcomes, strict=True):
            yield _unspool(spool) if is_finished else iter([SealegsError(_CUT_SHORT)])


def _replay(path: Path, config: RunConfig, profiles: Profiles | None = None) -> Iterator[Item]:
    batch: list[Event] = []
    failure, has_estimates = None, False
    try:
        replay = Replay(path, config, profiles)
        yield from (replay.recording.description, replay.hello)
        for _, _, events in replay.steps():
            batch += events
            has_estimates = has_estimates or any(event.type == "estimate" for event in events)
            if len(batch) >= _BATCH_EVENTS:
                yield batch
                batch = []
    except SealegsError as error:
        failure = error
    if batch:
        yield batch
    if failure:
        yield failure
    elif not has_estimates:
        yield "no estimates; they take a second or more of poses, virtual motion or self-reports"


def _spool(path: Path, config: RunConfig, spool: Path) -> None:
    with spool.open("wb") as file:
        for item in _replay(path, config):
            pickle.dump(item, file)


def _unspool(path: Path) -> Iterator[Item]:
    with path.open("rb") as spool:
        path.unlink()
        while spool.peek(1):
            yield pickle.load(spool)
