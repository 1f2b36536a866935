"""CSV files as people save them. Nothing is guessed: an unclear cell is an error with its line."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from uavmec.arrays import Floats, Ints
from uavmec.errors import UserError

MAX_BYTES = 200_000_000
MICROSECONDS = 1_000_000
TIME = ("time_s", "time", "timestamp", "t", "t_s", "datetime", "date_time", "seconds")
TERMINAL = ("terminal", "terminal_id", "device", "device_id", "user", "user_id")
_HEADER_WITHIN_LINES = 50
_CLOCK_TIMES_FROM_S = 1e8  # three years: no run is as long, and no recording is from 1973
_SERIAL_DAYS = (36_526, 55_153)  # the years 2000 to 2050, as spreadsheets count them
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def column_key(title: str) -> str:
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


class Table:
    """The rows under the first line that has one of the `landmarks` among its titles."""

    def __init__(self, path: Path, landmarks: Sequence[str], needs: str) -> None:
        self.path = path
        stream = io.StringIO(_read_text(path), newline="")
        self.lines: list[int] = []
        self._rows: list[list[str]] = []
        try:
            header_line = self._find_header(stream, landmarks, needs)
            self._read_rows(stream, header_line)
        except csv.Error as error:
            line = self.lines[-1] + 1 if self.lines else 1
            raise UserError(f"{path}, from line {line}: {error}; check the quotes") from None
        if not self._rows:
            raise UserError(f"{path} has no rows under its header")

    def _find_header(self, stream: io.StringIO, landmarks: Sequence[str], needs: str) -> int:
        for number, line in enumerate(itertools.islice(stream, _HEADER_WITHIN_LINES), start=1):
            for delimiter in ",;\t|":
                titles = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                if any(column_key(title) in landmarks for title in titles):
                    self.titles, self._delimiter = [title.strip() for title in titles], delimiter
                    return number
        raise UserError(f"{self.path} has no header with {needs}; add one, and save as UTF-8 CSV")

    def _read_rows(self, stream: io.StringIO, header_line: int) -> None:
        reader = csv.reader(stream, delimiter=self._delimiter, skipinitialspace=True)
        width, line = len(self.titles), header_line + 1
        for cells in reader:
            row = [cell.strip() for cell in cells]
            if any(row) and not row[0].startswith("# ") and row != self.titles:
                if any(row[width:]):
                    raise UserError(
                        f"{self.path}, line {line}: {len(row)} cells under {width} titles; "
                        f"put quotes round a cell that holds {self._delimiter!r}"
                    )
                if any(cell.count("\n") and self._delimiter in cell for cell in row):
                    self._refuse_swallowed_rows(row, line)
                self._rows.append(row + [""] * (width - len(row)))
                self.lines.append(line)
            line = header_line + reader.line_num + 1

    def _refuse_swallowed_rows(self, row: list[str], line: int) -> None:
        later_lines = [text for cell in row for text in cell.splitlines()[1:]]
        if any(text.count(self._delimiter) == len(self.titles) - 1 for text in later_lines):
            raise UserError(f"{self.path}, line {line}: a quote takes in the next rows; close it")

    def find(self, names: Sequence[str]) -> int | None:
        found = [index for index, title in enumerate(self.titles) if column_key(title) in names]
        if len(found) > 1:
            titles = " and ".join(repr(self.titles[index]) for index in found)
            raise UserError(f"{self.path}: the columns {titles} mean the same; rename one")
        return found[0] if found else None

    def require(self, names: Sequence[str]) -> int:
        column = self.find(names)
        if column is None:
            raise UserError(
                f"{self.path} has no column {names[0]}; its columns are {', '.join(self.titles)}"
            )
        return column

    def refuse(self, row: int, column: int, remedy: str) -> UserError:
        cell = self._rows[row][column]
        shown = repr(cell[:60]) if cell else "empty"
        return UserError(
            f"{self.path}, line {self.lines[row]}: {self.titles[column]} is {shown}; {remedy}"
        )

    def texts(self, column: int) -> list[str]:
        cells = [row[column] for row in self._rows]
        if "" in cells:
            raise self.refuse(cells.index(""), column, "fill it in or remove the row")
        return cells

    def names(self, column: int) -> list[str]:
        """Two spellings of one name would make two terminals, so they are refused."""
        names = [unicodedata.normalize("NFKC", cell) for cell in self.texts(column)]
        spellings: dict[str, str] = {}
        for name in dict.fromkeys(names):
            if (other := spellings.setdefault(column_key(name), name)) != name:
                remedy = f"an earlier row has {other!r}. Spell them alike, or further apart"
                raise self.refuse(names.index(name), column, remedy)
        return names

    def numbers(self, column: int, low: float = -math.inf, high: float = math.inf) -> Floats:
        cells = [cell.replace("\N{MINUS SIGN}", "-") for cell in self.texts(column)]
        mark = self._decimal_mark(cells, column)
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = float(cell.replace(mark, "."))
            except ValueError:
                raise self.refuse(row, column, "write a plain number") from None
        wrong = ~(np.isfinite(values) & (values >= low) & (values <= high))
        if wrong.any():
            raise self.refuse(int(wrong.argmax()), column, f"it must be from {low:g} to {high:g}")
        return values

    def _decimal_mark(self, cells: list[str], column: int) -> str:
        commas = [row for row, cell in enumerate(cells) if "," in cell]
        points = [row for row, cell in enumerate(cells) if "." in cell]
        remedy = "use one decimal mark throughout, and no thousands separator"
        if commas and points:
            raise self.refuse(min(commas, points, key=len)[0], column, remedy)
        # Files with semicolons come from places where a point may group thousands.
        marked = commas or (points if self._delimiter == ";" else [])
        if marked and all(_COULD_BE_THOUSANDS.fullmatch(cells[row]) for row in marked):
            remedy = "that could be thousands or decimals: drop the mark, or add a fourth decimal"
            raise self.refuse(marked[0], column, remedy)
        return "," if commas else "."

    def times_us(self, column: int) -> tuple[Ints, bool]:
        """Microseconds, and whether they are clock times rather than counted from the start."""
        cells = self.texts(column)
        if not re.search(r"\d[-/:]|\.\d+\.|\dT", cells[0]):
            seconds = self.numbers(column, 0.0)
            if seconds.max() > 1e11:
                raise self.refuse(int(seconds.argmax()), column, "give seconds, not a finer unit")
            unit_stated = column_key(self.titles[column]).split("_")[-1] in ("s", "seconds")
            if (
                _SERIAL_DAYS[0] < seconds.min() <= seconds.max() < _SERIAL_DAYS[1]
                and not unit_stated
            ):
                remedy = (
                    "that may be a spreadsheet's date: save it as one, or name the column time_s"
                )
                raise self.refuse(0, column, remedy)
            microseconds = np.rint(seconds * MICROSECONDS).astype(np.int64)
            return microseconds, bool(seconds.min() >= _CLOCK_TIMES_FROM_S)
        moments: list[datetime] = []
        for row, cell in enumerate(cells):
            try:
                moments.append(datetime.fromisoformat(cell.replace("/", "-")))
            except ValueError:
                remedy = "write seconds, or a date and time like 2024-03-01 14:05:09.5"
                raise self.refuse(row, column, remedy) from None
            if (moments[row].tzinfo is None) != (moments[0].tzinfo is None):
                raise self.refuse(row, column, "give a time zone in every row, or in none")
        since = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH for moment in moments)
        return np.array([span // timedelta(microseconds=1) for span in since]), True


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_BYTES:,} bytes; cut it down")
        return path.read_text(encoding="utf-8-sig", errors="backslashreplace")
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}; check the path") from None


def in_natural_order(names: Sequence[str]) -> list[str]:
    """The distinct names, with t2 before t10."""

    def key(name: str) -> list[tuple[int, str]]:
        parts = re.split(r"([0-9]+)", name)
        return [(len(part) if index % 2 else 0, part) for index, part in enumerate(parts)]

    return sorted(set(names), key=key)
