"""A table as Markdown, as LaTeX and as CSV. Its cells stay text in each."""

import re

import pandas as pd

GREEK = {
    "α": "alpha",
    "β": "beta",
    "γ": "gamma",
    "λ": "lambda",
    "ν": "nu",
    "σ": "sigma",
    "ψ": "psi",
}
SYMBOLS = {"−": "-", "×": r"\times", "±": r"\pm", "<": "<", ">": ">", "|": "|", "∝": r"\propto"}
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # After the end of a row, a bracket would start an optional argument.
    | {"[": "{[}"}
    | {character: f"$\\{name}$" for character, name in GREEK.items()}
    | {character: f"${symbol}$" for character, symbol in SYMBOLS.items()}
)
MAX_UNWRAPPED_LENGTH = 40
MAX_PAGE_ROWS = 25


def format_markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    cells = [[str(cell).replace("|", r"\|").replace("<", "&lt;") for cell in row] for row in rows]
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)


def _strip_markup(cell: object) -> str:
    """Of Markdown's links and code, keep the text."""
    return re.sub(r"\[([^]]*)]\([^)]*\)", r"\1", str(cell)).replace("`", "")


def _measure_column(header: str, *cells: str) -> int:
    """Return its width in characters. A header wraps, as does a long cell."""
    words = " ".join([header, *cells]).split()
    return 1 + max(*map(len, words), *(min(len(cell), MAX_UNWRAPPED_LENGTH) for cell in cells))


def format_latex(table: pd.DataFrame) -> str:
    """Return a `tabular` of the line's width, or a `longtable` if it might not fit on a page."""
    is_long = len(table) > MAX_PAGE_ROWS
    name, rule = ("longtable", r"\midrule\endhead") if is_long else ("tabular", r"\midrule")
    rows = [list(map(_strip_markup, row)) for row in (table.columns, *table.to_numpy())]
    widths = [_measure_column(*column) for column in zip(*rows, strict=True)]
    columns = "".join(
        rf">{{\raggedright\arraybackslash}}p{{\dimexpr{width / sum(widths):.3f}\linewidth-6.1pt}}"
        for width in widths
    )
    head, *body = (" & ".join(x.translate(LATEX_ESCAPES) for x in row) + r" \\" for row in rows)
    start = [r"{\footnotesize\setlength{\tabcolsep}{3pt}%", rf"\begin{{{name}}}{{{columns}}}"]
    end = [r"\bottomrule", rf"\end{{{name}}}}}", ""]
    return "\n".join([*start, r"\toprule", head, rule, *body, *end])


def format_csv(table: pd.DataFrame) -> str:
    """Floats keep four decimals."""
    return _strip_markup(table.round(4).to_csv(index=False, lineterminator="\n"))
