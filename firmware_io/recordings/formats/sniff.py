"""Tells a log's format by its content, and refuses by name those that are not read."""

import re
from functools import partial
from pathlib import Path

from sealegs.base.errors import DataError, NotARecording
from sealegs.firmware_io.delimited.lines import open_bytes, read_chunks, unpacking
from sealegs.firmware_io.recordings.formats.arrays import open_parquet, open_xdf
from sealegs.firmware_io.recordings.formats.bids import open_bids
from sealegs.firmware_io.recordings.formats.json_logs import open_json
from sealegs.firmware_io.recordings.formats.motive import open_motive
from sealegs.firmware_io.recordings.formats.source import Source
from sealegs.firmware_io.recordings.formats.uxf import open_uxf
from sealegs.firmware_io.recordings.formats.workbook import open_workbook
from sealegs.firmware_io.recordings.options import ReadOptions

_START_BYTES = 4096
# A row of a table may open with a bracket too, but has separators outside its brackets.
_JSON = re.compile(rb'\{\s*"[^"]*"\s*:|\[\s*[\[{]|\[[^\[\]\n]*\]\s*\[')
_KIND_BY_LIBRARY = {"openpyxl": "an xlsx workbook", "pyarrow": "Parquet", "pyxdf": "XDF"}
_OTHERS = {
    "an HDF5 file": rb"\x89HDF",
    "a MATLAB file": rb"MATLAB \d",
    "a NumPy file": rb"\x93NUMPY",
    "a zip archive": rb"PK\x03\x04",
    "a 7z archive": rb"7z\xbc\xaf",
    "a Zstandard archive": rb"\x28\xb5\x2f\xfd",
    "a tar archive": rb".{257}ustar",
    "an SQLite database": rb"SQLite format 3",
    "an Excel 97 workbook": rb"\xd0\xcf\x11\xe0",
    "an Arrow or Feather file": rb"ARROW1|FEA1",
    "a Python pickle": rb"\x80[\x02-\x05][\x95\]}c]",
    "a C3D file": rb"\x02\x50",
    "a BVH file": rb"HIERARCHY\s",
    "an FBX file": rb"Kaydara FBX|; FBX",
    "a ROS bag": rb"#ROSBAG",
    "an MCAP file": rb"\x89MCAP",
    "an EDF file": rb"0 {7}[ -~]{160}\d\d\.\d\d\.",
    "an XML or HTML file": rb"<(\?xml|!doctype|html)",
    "a PDF": rb"%PDF-",
    "a picture or video": rb"\x89PNG|\xff\xd8\xff|....ftyp",
    "a pointer to Git LFS, not the data": rb"version https://git-lfs",
}


def open_source(path: Path, options: ReadOptions) -> Source:
    try:
        return _open(path, options)
    except ModuleNotFoundError as error:
        kind = _KIND_BY_LIBRARY[(error.name or "").partition(".")[0]]
        raise DataError(
            f"{path} is {kind}. In the Sealegs folder, run: pip install '.[formats]'"
        ) from error


def _open(path: Path, options: ReadOptions) -> Source:
    with unpacking(path), open_bytes(path) as file:
        start = file.read(_START_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    if start.startswith(b"PK\x03\x04") and re.search(rb"\[Content_Types|xl/|docProps/", start):
        return open_workbook(path, options.uses.get("sheet"))
    if start.startswith(b"PAR1"):
        return open_parquet(path)
    if start.startswith(b"XDF:"):
        return open_xdf(path)
    if _JSON.match(start):
        if re.match(rb'\{"type": "hello"', start):
            raise NotARecording(f"{path} is an event log. Read it with `sealegs events`.")
        return open_json(path)
    if re.search(rb'^[" ]*format version[" ]*[,;\t].*length units', start, re.I | re.M):
        return open_motive(path)
    for name, mark in _OTHERS.items():
        if re.match(mark, start, re.S):
            raise DataError(f"{path} is {name}, which is not read. Export its motion as CSV.")
    return open_bids(path) or open_uxf(path, options) or Source("table", partial(read_chunks, path))
