"""CSV: boxes and points as spreadsheets save them, and tables that spreadsheets open safely."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .annotation import Annotation
from .errors import reading
from .georeference import LON_LAT

IMAGE_COLUMNS = ("image", "file", "filename", "imagename", "imagepath", "path", "case")
BOX_COLUMNS = (
    "i0 j0 k0 i1 j1 k1",
    "x0 y0 z0 x1 y1 z1",
    "xmin ymin zmin xmax ymax zmax",
    "x0 y0 x1 y1",
    "x1 y1 x2 y2",
    "xmin ymin xmax ymax",
    "minx miny maxx maxy",
    "left top right bottom",
    "west south east north",
)
SIZED_BOX_COLUMNS = ("x y width height", "x y w h", "left top width height")
POINT_COLUMNS = (
    *("i j k", "x y z", "x y", "easting northing"),
    *("lon lat", "lng lat", "long lat", "longitude latitude"),
)
DEGREE_COLUMNS = {"lat", "latitude"}
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
GROUPING = re.compile(r"[\s'](?=\d{3})|,(?=\d{3}\.)|\.(?=\d{3},)")  # 1 234, 1,234.5, 1.234,5
THOUSANDS_OR_DECIMAL = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


class Table:
    """A CSV file's rows below the first line that names one of the `wanted` sets of columns.

    Attributes
    ----------
    columns : list of str
        The set that was found, spelled as the file spells it.
    wanted : str
        The same set, as it was asked for.
    rows : dict
        Each row by its line number.
    """

    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise ValueError('it is not UTF-8 text; save it as "CSV UTF-8"') from error
        lines = text.splitlines(keepends=True)
        start, self._delimiter, header, self.wanted = _find_header(lines, wanted)
        self._spelling = {_plain(name): name for name in header}
        self.columns = [self._spelling[name] for name in self.wanted.split()]
        for name in self.wanted.split():
            if [_plain(other) for other in header].count(name) > 1:
                raise ValueError(f"line {start + 1} has two columns named {name}")
        self.rows = dict(self._parse(lines, start + 1, header))

    def column(self, *names: str) -> str | None:
        """The file's spelling of the first of `names` that it has."""
        return next((self._spelling[name] for name in names if name in self._spelling), None)

    def numbers(self) -> Iterator[tuple[int, list[float]]]:
        """Each line's values in `columns`, with a decimal point or a decimal comma."""
        cells = [row[name] for row in self.rows.values() for name in self.columns]
        clear = "".join(cell for cell in cells if not THOUSANDS_OR_DECIMAL.fullmatch(cell))
        marks = {mark for mark in ".," if mark in clear} or {"." if self._delimiter != ";" else ""}
        for line, row in self.rows.items():
            yield line, [_number(row[name], marks, f"line {line}, {name}") for name in self.columns]

    def _parse(
        self, lines: list[str], start: int, header: list[str]
    ) -> Iterator[tuple[int, dict[str, str]]]:
        reader = _reader(lines[start:], self._delimiter)
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if not any(cells) or cells == header or _is_remark(cells):
                continue
            if any(cells[len(header) :]):
                raise ValueError(
                    f"line {start + reader.line_num} has {len(cells)} cells under "
                    f"{len(header)} headings"
                )
            named = zip(header, cells + [""] * len(header), strict=False)
            yield start + reader.line_num, {name: cell for name, cell in named if name}


def read_marks(path: Path) -> tuple[dict[str, list[Annotation]], str | None]:
    """Boxes or points by image name ("" without that column), and their coordinate system."""
    table = Table(path, BOX_COLUMNS + SIZED_BOX_COLUMNS + POINT_COLUMNS)
    image = table.column(*IMAGE_COLUMNS)
    renamed = {table.column("id"): "id", table.column("label", "class", "category"): "label"}
    marks: dict[str, list[Annotation]] = {}
    for line, numbers in table.numbers():
        row = table.rows[line]
        if image and not row[image]:
            raise ValueError(f"line {line} has no {image}")
        attributes = {
            renamed.get(name, name): _typed(cell)
            for name, cell in row.items()
            if name != image and name not in table.columns
        }
        try:
            mark = _mark(table.wanted, numbers, attributes)
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
        marks.setdefault(_unguarded(row[image]) if image else "", []).append(mark)
    return marks, LON_LAT if DEGREE_COLUMNS & set(table.wanted.split()) else None


def read_groups(path: Path) -> dict[str, str]:
    """The group, such as the patient, of each image name."""
    groups = ("group", "patient", "patientid", "subject")
    with reading(path):
        table = Table(path, [f"{name} {of}" for name in (*IMAGE_COLUMNS, "mask") for of in groups])
    name, group = table.columns
    return {row[name]: row[group] for row in table.rows.values() if row[group]}


def encode_table(rows: Iterable[Mapping[str, Any]], columns: Iterable[str] = ()) -> bytes:
    """Encode rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe."""
    rows = list(rows)
    names = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, names))
    writer.writerows([_cell(row.get(name)) for name in names] for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def merge_tables(parts: Iterable[bytes]) -> bytes:
    """Join tables from `encode_table`."""
    readers = [csv.DictReader(io.StringIO(part.decode(), newline="")) for part in parts]
    columns = [name for reader in readers for name in reader.fieldnames or ()]
    rows = ({name: _typed(cell) for name, cell in row.items()} for rows in readers for row in rows)
    return encode_table(rows, columns)


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _is_remark(cells: list[str]) -> bool:
    """Whether a row is a comment or a spreadsheet's totals."""
    is_comment = cells[0].startswith("#") and not any(cells[1:])
    return is_comment or _plain(cells[0]) in ("total", "totals", "grandtotal", "sum")


def _plain(heading: str) -> str:
    """A heading without case, punctuation or a unit in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", heading.casefold())


def _find_header(lines: list[str], wanted: Sequence[str]) -> tuple[int, str, list[str], str]:
    for number, line in enumerate(lines[:50]):  # Titles and notes may stand above the header.
        for delimiter in ",;\t|":
            header = [cell.strip() for cell in next(_reader([line], delimiter), [])]
            present = set(map(_plain, header))
            for names in wanted:
                if present.issuperset(names.split()):
                    return number, delimiter, header, names
    examples = [names for names in wanted if names in ("x0 y0 x1 y1", "x y")] or wanted[:1]
    listed = " or ".join(names.replace(" ", ",") for names in examples)
    raise ValueError(f"it needs a header row with the columns {listed}")


def _number(cell: str, decimal_marks: set[str], where: str) -> float:
    if THOUSANDS_OR_DECIMAL.fullmatch(cell) and {cell[-4]} != decimal_marks:
        raise ValueError(
            f"{where}: {cell} could be a decimal or thousands; save numbers with a decimal point "
            "and no thousands separator, in a comma-separated file"
        )
    digits = GROUPING.sub("", cell)
    try:
        number = float(digits.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{where}: expected a number, got {cell!r}")
    return number


def _mark(columns: str, numbers: list[float], attributes: dict[str, Any]) -> Annotation:
    if columns in POINT_COLUMNS:
        inside = str(attributes.get("label")).casefold() != "background"
        return Annotation.point(numbers, inside, attributes)
    if columns in SIZED_BOX_COLUMNS:
        x, y, width, height = numbers
        numbers = [x, y, x + width, y + height]
    return Annotation.box(numbers, attributes)


def _typed(cell: str) -> Any:
    """A number where that loses nothing, so that a code such as 007 stays text."""
    for kind in (int, float):
        try:
            number = kind(cell)
        except ValueError:
            continue
        if cell in (str(number), _cell(number)) and abs(number) < 2**63:
            return number
    return cell or None


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}" if math.isfinite(value) else ""
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return "'" + value
    return "" if value is None else str(value)


def _unguarded(cell: str) -> str:
    return cell[1:] if cell == _cell(cell[1:]) else cell
