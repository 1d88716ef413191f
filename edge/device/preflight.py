"""All that `sealegs run` does before it touches a tracker: check the settings, load the kernels.

The installer runs this module as the service's user, which fills that user's compile cache.
"""

import sys
from pathlib import Path

from sealegs.base.errors import SealegsError, UsageError
from sealegs.edge.config import RunConfig
from sealegs.edge.device.service_files import ServiceFiles
from sealegs.edge.live.loop import Sources
from sealegs.edge.live.run import LiveRun
from sealegs.edge.model.file import SHIPPED_NAMES
from sealegs.edge.pipeline import Pipeline
from sealegs.firmware_io.app.listeners import Listeners


def check_run(config: RunConfig, service: ServiceFiles | None) -> Sources:
    """Refuses what `run` would refuse, without taking a port that a running service may hold."""
    if service:
        _check_service_paths(config, service)
    sources = LiveRun(config).sources
    on_spare_ports = [app._replace(where=(app.where[0], 0)) for app in sources.apps]
    Listeners(on_spare_ports, sources.allow, lambda fd, wanted: None).close()
    return sources


def _check_service_paths(config: RunConfig, files: ServiceFiles) -> None:
    """Refuses paths that would work in a terminal, but not under the unit."""
    if config.model_source not in SHIPPED_NAMES:
        files.refuse_hidden(files.state / config.model_source, f"Copy it to {files.config.parent}.")
    advice = f"Use a folder in {files.state}."
    if config.profiles:
        files.refuse_hidden(files.state / config.profiles, advice)
    for target in filter(None, [*config.emit, config.record]):
        if "://" not in target:
            files.refuse_hidden(files.state / target, advice)
            if not (files.state / target).is_dir():
                raise UsageError(f"{target} is no folder, and each start needs a file. {advice}")


if __name__ == "__main__":
    try:
        service_config = RunConfig().with_file(Path(sys.argv[1]))
        check_run(service_config, ServiceFiles(Path(sys.argv[2])))
        Pipeline(service_config.model_source, service_config.settings).warm_up()
    except SealegsError as error:
        raise SystemExit(str(error)) from None
