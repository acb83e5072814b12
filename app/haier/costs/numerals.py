"""Numbers as spreadsheets write them: `1,234.5`, `1.234,5`, `1 234`, `1.2E+09`, `250 W`."""

import re
from collections.abc import Iterable
from math import log

_CELL = re.compile(r"([-+]?[0-9.,]*[0-9][.,]?)(e[-+]?[0-9]{1,2})?([^\W\d]*)", re.IGNORECASE)
_SPACERS = str.maketrans({"−": "-", "–": "-"} | dict.fromkeys(" \u00a0\u202f\u2009'’_"))
_WRITTEN_WITH = {
    ".": re.compile(r"[-+]?(?:[0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3})(?:\.[0-9]*)?"),
    ",": re.compile(r"[-+]?(?:[0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]*)?"),
}
_LONGEST_CELL = 60


def _split(cell: str) -> tuple[dict[str, float], str]:
    """What the cell would be under each decimal mark that fits it, and its unit."""
    match = len(cell) <= _LONGEST_CELL and _CELL.fullmatch(cell.translate(_SPACERS))
    if not match:
        return {}, ""
    digits, exponent, unit = match.groups("")
    readings = {
        mark: float(digits.replace("," if mark == "." else ".", "").replace(",", ".") + exponent)
        for mark, pattern in _WRITTEN_WITH.items()
        if pattern.fullmatch(digits)
    }
    return readings, unit


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the cells show to be the file's, if they show just one."""
    readings = (_split(cell)[0] for cell in cells if "." in cell or "," in cell)
    marks = {next(iter(reading)) for reading in readings if len(reading) == 1}
    return marks.pop() if len(marks) == 1 else None


def read_number(cell: str, mark: str | None) -> tuple[float, str]:
    """The value and its unit. Raises ValueError with the rest of a sentence about the cell."""
    readings, unit = _split(cell)
    if not readings:
        raise ValueError("is not a number")
    if mark in readings:
        return readings[mark], unit
    if len(set(readings.values())) > 1:
        raise ValueError(
            f"could be {readings['.']:g} or {readings[',']:g}; save it without thousands "
            "separators and with another number of decimals than three"
        )
    return next(iter(readings.values())), unit


def readable_bytes(size: float) -> str:
    power = min(max(int(log(max(size, 1)) / log(1000) + 1e-4), 0), 5)
    return f"{size / 1000**power:.3g} {('B', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"
