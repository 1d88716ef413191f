"""Serve the WebXR page on loopback, with a model and settings: `make web`."""

import argparse
import shutil
import tempfile
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from sealegs.base.errors import SealegsError, UsageError
from sealegs.cli.options import add_pipeline_arguments, run_config
from sealegs.edge.model.file import load_model
from sealegs.model_export.native.build import Build

_HERE = Path(__file__).parent
_THREE = _HERE / "node_modules" / "three"


class _Handler(SimpleHTTPRequestHandler):
    def end_headers(self) -> None:
        # An isolated page gets a finer timer.
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")
        self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_message(self, *_: object) -> None:
        pass


def assemble(build: Build, folder: Path) -> None:
    """The whole site, which any server of static files can give."""
    if not _THREE.is_dir():
        raise UsageError(f"The page needs three.js. Run: npm ci --prefix {_HERE}")
    shutil.copytree(_HERE / "page", folder, dirs_exist_ok=True)
    (folder / "three").mkdir(exist_ok=True)
    for name in ("build/three.module.js", "build/three.core.js", "LICENSE"):
        shutil.copy(_THREE / name, folder / "three")
    build.write("web", folder / "sealegs")


def serve(folder: str, port: int) -> None:
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, directory=folder))
    except (OSError, OverflowError) as error:
        raise UsageError(
            f"Cannot use port {port} ({error}). Choose another with --port."
        ) from error
    with server:
        port = server.server_port
        print(f"Open http://localhost:{port}/ here, or in a Quest's browser after:")
        print(f"  adb reverse tcp:{port} tcp:{port}", flush=True)
        server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8750, help="default: 8750")
    add_pipeline_arguments(parser)
    args = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
            config = run_config(args)
            build = Build(load_model(config.model_source), config.settings)
            print("Building. The first time takes up to a minute.", flush=True)
            assemble(build, Path(folder))
            serve(folder, args.port)
    except (SealegsError, OSError) as error:
        raise SystemExit(f"sealegs: {error}") from error


if __name__ == "__main__":
    main()
