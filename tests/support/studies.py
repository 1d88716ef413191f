"""Small studies, with recordings of a head that barely moves."""

import math

import openpyxl

from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.studies.study import Survey

SSQ_ITEMS = (
    "General discomfort,Fatigue,Headache,Eye strain,Difficulty focusing,Increased salivation,"
    "Sweating,Nausea,Difficulty concentrating,Fullness of head,Blurred vision,Dizzy (eyes open),"
    "Dizzy (eyes closed),Vertigo,Stomach awareness,Burping"
)
VRSQ_ITEMS = (
    "General discomfort,Fatigue,Headache,Eye strain,Difficulty focusing,Fullness of the Head,"
    "Blurred vision,Dizziness with eyes closed,Vertigo"
)


def row(name, *runs):
    return ",".join([name, *(str(value) for value, count in runs for _ in range(count))]) + "\n"


def log_text(seconds=2, sensor="head_", **columns):
    """Each of `columns` is one value, or one for each half of the recording."""
    names = ["t", *(sensor + part for part in ("x", "y", "z", "qx", "qy", "qz", "qw")), *columns]
    lines = [",".join(names)]
    for i in range(10 * seconds + 1):
        own = [v if isinstance(v, str) else v[i > 5 * seconds] for v in columns.values()]
        lines.append(",".join([f"{i / 10},{math.sin(i) / 100:.4f},1.6,0,0,0,0,1", *own]))
    return "\n".join(lines) + "\n"


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def write_book(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for cells in rows:
            sheet.append(cells)
    book.save(path)


def entries_of(folder, recordings=(), files=None, threshold=None, **read):
    write_files(folder, dict.fromkeys(recordings, log_text()) | (files or {}))
    return Survey(folder, ReadOptions(**read)).entries(threshold)
