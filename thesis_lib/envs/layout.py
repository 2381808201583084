"""Maze layouts: reading, drawing and generating them."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np

Cell = tuple[int, int]
BUILT_IN = Path(__file__).with_name("mazes")
MAX_CELLS = 250_000
MAX_FILE_BYTES = 5_000_000


@dataclass(frozen=True)
class Layout:
    """Unit cells centred on integers, (0, 0) at the bottom left, y upward."""

    width: int
    height: int
    start: Cell
    passages: frozenset[frozenset[Cell]]  # pairs of neighbours with no wall between them

    def is_open(self, cell: Cell, other: Cell) -> bool:
        return frozenset((cell, other)) in self.passages

    def cells(self) -> list[Cell]:
        return list(product(range(self.width), range(self.height)))

    def depths(self) -> dict[Cell, int]:
        """Moves from the start to each cell that can be reached."""
        depths, queue = {self.start: 0}, deque([self.start])
        while queue:
            cell = queue.popleft()
            for other in _neighbours(cell):
                if other not in depths and self.is_open(cell, other):
                    depths[other] = depths[cell] + 1
                    queue.append(other)
        return depths

    def drawing(self) -> str:
        lines = []
        for y in reversed(range(-1, self.height)):
            tops = ["  " if self.is_open((x, y), (x, y + 1)) else "--" for x in range(self.width)]
            lines.append("+" + "+".join(tops) + "+")
            row = [
                ("S " if (x, y) == self.start else "  ")
                + (" " if self.is_open((x, y), (x + 1, y)) else "|")
                for x in range(self.width)
            ]
            lines.append("|" + "".join(row))
        return "\n".join(lines[:-1])


def _neighbours(cell: Cell) -> Iterator[Cell]:
    x, y = cell
    yield from ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1))


@lru_cache(maxsize=64)
def parse_drawing(drawing: str) -> Layout:
    """Read a drawing. The `+` signs of its first line fix the columns."""
    rows = [(n, line.rstrip()) for n, line in enumerate(drawing.splitlines(), 1) if line.strip()]
    if len(rows) < 3 or len(rows) % 2 == 0:
        raise ValueError(
            "a maze drawing alternates lines of walls and of cells, starting and ending with "
            f"walls, but this one has {len(rows)} lines"
        )
    if not re.fullmatch(r"\s*\+(-+\+)+", rows[0][1]):
        raise ValueError(f"line {rows[0][0]}: expected a closed top wall such as +--+--+")
    posts = [column for column, sign in enumerate(rows[0][1]) if sign == "+"]
    width, height = len(posts) - 1, len(rows) // 2
    passages, starts = set(), []
    for index, (number, line) in enumerate(rows):
        _check_line(number, line, posts, has_cells=index % 2 == 1, is_last=index == len(rows) - 1)
        y = height - (index + 1) // 2
        for x, (left, right) in enumerate(pairwise(posts)):
            inside = line[left + 1 : right]
            if index % 2:
                starts += [(x, y)] * inside.upper().count("S")
                if line[right] != "|":
                    passages.add(frozenset({(x, y), (x + 1, y)}))
            elif "-" not in inside:
                passages.add(frozenset({(x, y), (x, y - 1)}))
    if len(starts) != 1:
        raise ValueError(f"a maze needs exactly one start S, but this one has {len(starts)}")
    return Layout(width, height, starts[0], frozenset(passages))


def _check_line(number: int, line: str, posts: list[int], has_cells: bool, is_last: bool) -> None:
    if "\t" in line:
        raise ValueError(f"line {number}: a tab has no fixed width, so use spaces")
    if len(line) != posts[-1] + 1 or line[: posts[0]].strip():
        raise ValueError(f"line {number}: its ends do not line up with the first line's")
    for column in posts:
        outer = column in (posts[0], posts[-1])
        allowed = ("|" if outer else "| ") if has_cells else "+"
        if line[column] not in allowed and not (line[column].isspace() and " " in allowed):
            raise ValueError(
                f"line {number}, column {column + 1}: expected {allowed[0]!r}, not {line[column]!r}"
            )
    pattern = r"\s*[Ss]?\s*" if has_cells else "-+" if is_last else r"-+|\s+"
    expected = "spaces or S" if has_cells else "a wall" if is_last else "only dashes or only spaces"
    for left, right in pairwise(posts):
        if not re.fullmatch(pattern, actual := line[left + 1 : right]):
            raise ValueError(
                f"line {number}, column {left + 2}: expected {expected}, not {actual!r}"
            )


def is_block_grid(text: str) -> bool:
    return "+-" not in text and "1" in text


def parse_block_grid(text: str) -> Layout:
    """Read the notation of gymnasium-robotics and OGBench, as a Python list or a row per line.

    1 is a wall, and 0, g, r and c are free. The start is the first r, or else the first c, or else
    the first free cell. A free block becomes a cell, and a wall block a walled-off one.
    """
    text = re.sub(r"#.*|^\s*\w+\s*=", "", text).lower()
    # NumPy and spreadsheets save 1 as 1.0 or as 1.000e+00.
    text = re.sub(r"(?<=[01])\.0*(e\+0+)?(?!\d)", "", text)
    if unknown := re.search(r"[^01rgc\s,;'\"\[\]()]", text):
        raise ValueError(f"a block maze holds 0, 1, r, g and c, not {unknown[0]!r}")
    lines = text.split("]") if "]" in text else text.splitlines()
    rows = [row for line in lines if (row := re.findall(r"\w", line))]
    if len(lengths := {len(row) for row in rows}) > 1:
        raise ValueError(f"the rows of a block maze differ in length: {sorted(lengths)}")
    blocks = np.array(rows)
    indices = np.argwhere(blocks != "1")
    if not len(indices):
        raise ValueError("a block maze needs a free cell")
    (top, left), (bottom, right) = indices.min(0).tolist(), indices.max(0).tolist()
    cells = {(x - left, bottom - y): str(blocks[y, x]) for y, x in indices.tolist()}
    start = min(cells, key=lambda cell: (cells[cell] != "r", cells[cell] != "c"))
    passages = {frozenset({a, b}) for a in cells for b in _neighbours(a) if b in cells}
    return Layout(right - left + 1, bottom - top + 1, start, frozenset(passages))


def generate_layout(width: int, height: int, seed: int, loops: int = 0) -> Layout:
    """A depth-first maze that starts at the bottom left, with `loops` more walls taken out."""
    if min(width, height) < 1 or width * height > MAX_CELLS:
        raise ValueError(f"a maze has from 1 to {MAX_CELLS:,} cells, not {width} × {height}")
    rng = np.random.default_rng(seed)
    cells = list(product(range(width), range(height)))
    unvisited, path, passages = set(cells[1:]), [cells[0]], set()
    while path:
        if choices := [cell for cell in _neighbours(path[-1]) if cell in unvisited]:
            cell = choices[rng.integers(len(choices))]
            passages.add(frozenset({path[-1], cell}))
            unvisited.remove(cell)
            path.append(cell)
        else:
            path.pop()
    pairs = [
        frozenset({(x, y), other})
        for x, y in cells
        for other in ((x + 1, y), (x, y + 1))
        if other[0] < width and other[1] < height
    ]
    walls = [pair for pair in pairs if pair not in passages]
    passages.update(walls[index] for index in rng.permutation(len(walls))[:loops])
    return Layout(width, height, cells[0], frozenset(passages))


def list_built_in_mazes() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.txt"))


def find_layout(name: str | Path) -> Layout | None:
    """The maze with a built-in name, a name such as `generated-7x5-3`, or a path, if any."""
    if isinstance(name, str) and (sizes := re.fullmatch(r"generated-(\d+)x(\d+)-(\d+)", name)):
        return generate_layout(*map(int, sizes.groups()))
    path = BUILT_IN / f"{name}.txt" if name in list_built_in_mazes() else Path(name).expanduser()
    if not path.is_file():
        return None
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise ValueError(f"it has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}")
        text = path.read_text(encoding="utf-8-sig")
        return parse_block_grid(text) if is_block_grid(text) else parse_drawing(text)
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def load_layout(name: str | Path) -> Layout:
    if (layout := find_layout(name)) is None:
        raise ValueError(f"{str(name)!r} is neither a file nor one of {list_built_in_mazes()}")
    return layout
