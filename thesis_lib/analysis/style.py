"""One look for all figures, and one way to show and save them."""

import os
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from weakref import WeakKeyDictionary

import matplotlib.pyplot as plt
import pandas as pd
import PIL.Image
from IPython.display import Image, display
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from thesis_lib.analysis.table_formats import format_csv, format_latex, format_markdown
from thesis_lib.experiments.provenance import ROOT

plt.style.use(Path(__file__).with_name("thesis.mplstyle"))

# In inches, of every figure: the text width of a one-column paper.
WIDTH = 5.5
# Of the parts of a PDF that are rasterised.
PDF_DPI = 200
GIF_COLOUR_COUNT, GIF_DPI = 48, 64
PALETTE_METHOD = PIL.Image.Quantize.MAXCOVERAGE
STEPS = EngFormatter(sep="")
_FIGURE_DATA: WeakKeyDictionary[Figure, pd.DataFrame] = WeakKeyDictionary()
NAMES = {
    "svgg": "SVGG",
    "mega": "MEGA",
    "goalgan": "GoalGAN",
    "svgg-no-validity": "SVGG, no validity",
    "droide": "DROIDE",
    "skewfit": "Skew-Fit",
    "rig": "RIG",
    "droide-best": "DROIDE, best",
    "droide-temporal": "DROIDE, temporal",
    "best-learner": "best's learner",
    "svgg-door": "SVGG, door",
    "team-door": "Team, door",
    "curious": "CURIOUS",
    "decstr": "DECSTR",
    "imagine": "IMAGINE",
    "ngu": "NGU",
    "diayn": "DIAYN",
    "discern": "DISCERN",
    "go-explore": "Go-Explore",
    "hac": "HAC",
    "hiro": "HIRO",
    "flat": "Flat DDPG",
    "amigo": "AMIGo",
    "geodesic": "geodesic",
    "svgd": "SVGD",
    "gan": "GAN",
    "metropolis": "Metropolis-Hastings",
    "maze_a": "Maze A",
    "maze_b": "Maze B",
    "thesis_lib/AntMaze-v0": "AntMaze",
    "thesis_lib/FetchPickAndPlaceHard-v0": "FetchPickAndPlace (Hard)",
    "thesis_lib/FetchReachCamera-v0": "FetchReach, camera",
    "thesis_lib/FetchReachStuck-v0": "FetchReach (Stuck)",
    "thesis_lib/FetchReachTwoWalls-v0": "FetchReach, two walls",
    "thesis_lib/FetchPushMaze-v0": "FetchPush (Maze)",
    "FetchReach-v4": "Stock FetchReach",
    "FetchPush-v4": "Stock FetchPush",
} | {f"maze{index}": f"Maze {index}" for index in range(4)}


def rounded(step: int) -> str:
    return STEPS(float(f"{step:.3g}"))


def format_name(name: str) -> str:
    """The settings in a label's brackets stay as they are."""
    name, *notes = name.partition(" (")
    words = [(part, part.replace("-", " ").replace("_", " ")) for part in name.split("+")]
    parts = [NAMES.get(part, plain[:1].upper() + plain[1:]) for part, plain in words]
    return " + ".join(parts) + "".join(notes)


def title(name: str) -> str:
    """Format a name for Matplotlib or Markdown, where an unescaped $ would start a formula."""
    return format_name(name).replace("$", r"\$")


def is_saving() -> bool:
    """Only the pipeline writes to tracked files, so exploring a notebook changes nothing."""
    return os.environ.get("THESIS_LIB_SAVE") == "1"


def save(file_name: str, content: bytes, directory_name: str = "figures") -> None:
    if is_saving():
        (directory := ROOT / "data" / directory_name).mkdir(parents=True, exist_ok=True)
        (directory / file_name).write_bytes(content)


def png(figure: Figure, dpi: float | str = "figure") -> BytesIO:
    figure.savefig(buffer := BytesIO(), format="png", dpi=dpi, metadata={"Software": None})
    plt.close(figure)
    return buffer


def animation(figures: Iterable[Figure]) -> bytes:
    """A GIF that rests on its last frame."""
    images = (PIL.Image.open(png(figure, GIF_DPI)).convert("RGB") for figure in figures)
    frames = [image.quantize(GIF_COLOUR_COUNT, PALETTE_METHOD) for image in images]
    durations = [500] * (len(frames) - 1) + [2000]
    options = {"save_all": True, "append_images": frames[1:], "duration": durations, "loop": 0}
    frames[0].save(buffer := BytesIO(), "GIF", **options)
    return buffer.getvalue()


def attach_data(figure: Figure, table: pd.DataFrame) -> Figure:
    """Record the plotted numbers, which `show` saves beside the figure."""
    _FIGURE_DATA[figure] = table
    return figure


def get_data(figure: Figure) -> pd.DataFrame:
    return _FIGURE_DATA[figure]


def render_pdf(figure: Figure) -> bytes:
    metadata = dict.fromkeys(("Creator", "Producer", "CreationDate"))
    figure.savefig(buffer := BytesIO(), format="pdf", dpi=PDF_DPI, metadata=metadata)
    return buffer.getvalue()


def show(figure: Figure, name: str) -> None:
    """Display a preview. The pipeline also saves it, a PDF, and the plotted numbers."""
    # Git holds each preview twice, with its notebook. In 256 colours it is a third of the size.
    image = PIL.Image.open(png(figure)).convert("RGB").quantize(method=PALETTE_METHOD)
    image.save(buffer := BytesIO(), "PNG", optimize=True)
    if is_saving():
        save(f"{name}.png", buffer.getvalue())
        save(f"{name}.pdf", render_pdf(figure))
        if figure in _FIGURE_DATA:
            save(f"{name}.csv", format_csv(get_data(figure)).encode())
    display(Image(buffer.getvalue()))


def show_markdown(text: str) -> None:
    # nbval compares the plain text.
    display({"text/markdown": text, "text/plain": text}, raw=True)


def save_table(table: pd.DataFrame, name: str, values: pd.DataFrame | None = None) -> None:
    """`values` holds the table's numbers, if its cells format them as text."""
    save(f"{name}.tex", format_latex(table).encode(), "tables")
    save(f"{name}.csv", format_csv(table if values is None else values).encode(), "tables")


def show_table(table: pd.DataFrame, name: str, values: pd.DataFrame | None = None) -> None:
    save_table(table, name, values)
    save(f"{name}.md", (text := format_markdown(table)).encode())
    show_markdown(text)


def print_numbers(table: pd.DataFrame | pd.Series) -> None:
    """As plain text, which nbval compares; it ignores pictures."""
    print(table.map(lambda x: f"{x:.3f}" if isinstance(x, float) else str(x)).to_string(), "\n")
