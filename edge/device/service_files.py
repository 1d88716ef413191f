"""Where the service keeps its files."""

from dataclasses import dataclass
from pathlib import Path
from string import Template

from sealegs.base.errors import UsageError

NAME = "sealegs"  # of the unit, its user and its folders
PORT_GROUP = "dialout"
_HIDDEN = ("home", "root", "run/user", "tmp", "var/tmp")  # by ProtectHome and PrivateTmp


@dataclass(frozen=True)
class ServiceFiles:
    """Any `root` but / is a staging folder, which systemd and udev know nothing of."""

    root: Path = Path("/")

    @property
    def is_staged(self) -> bool:
        return self.root != Path("/")

    @property
    def program(self) -> Path:
        return self.root / "opt" / NAME

    @property
    def command(self) -> Path:
        return self.root / "usr/local/bin" / NAME

    @property
    def config(self) -> Path:
        return self.root / "etc" / NAME / f"{NAME}.toml"

    @property
    def unit(self) -> Path:
        return self.root / "etc/systemd/system" / f"{NAME}.service"

    @property
    def rules(self) -> Path:
        return self.root / "etc/udev/rules.d"

    @property
    def cache(self) -> Path:
        return self.root / "var/cache" / NAME

    @property
    def state(self) -> Path:
        return self.root / "var/lib" / NAME

    @property
    def wearers(self) -> Path:
        """In memory, so that saving it every few seconds does not wear the SD card."""
        return self.root / "run" / NAME / "wearers.state"

    def refuse_hidden(self, path: Path, advice: str) -> None:
        for folder in (self.root / name for name in _HIDDEN):
            if path.is_relative_to(folder) or path.resolve().is_relative_to(folder):
                raise UsageError(f"{path} needs {folder}, which the service cannot see. {advice}")


def render(template: str, **values: object) -> str:
    return Template((Path(__file__).with_name("templates") / template).read_text()).substitute(
        values
    )
