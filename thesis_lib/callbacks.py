"""Callbacks for `train`. Each gets a DataFrame with a row per run after each evaluation."""

from pathlib import Path
from time import monotonic
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, display

from thesis_lib.analysis.line_styles import get_line_style
from thesis_lib.analysis.style import STEPS, png, title
from thesis_lib.experiments.provenance import compute_digest
from thesis_lib.experiments.store import sanitize_name

# The plot waits this many times as long as it took to draw, so it costs about 1%.
REDRAW_RATIO = 100


class TensorBoard:
    """Write each run's scores and metrics under `directory`, for `tensorboard --logdir`."""

    def __init__(self, directory: str | Path = "scratch/tensorboard") -> None:
        try:
            from tensorboard.summary import Writer
        except ModuleNotFoundError:
            raise ModuleNotFoundError("TensorBoard needs `pip install tensorboard`") from None
        self.directory, self._create_writer = Path(directory).expanduser(), Writer
        self._writers: dict[tuple[Any, ...], Any] = {}

    def _open_writer(self, env: str, method: str, seed: int) -> Any:
        """A run that is logged again gets a new directory, or its two curves would be joined."""
        label = f"{sanitize_name(method)}-{compute_digest(method)[:4]}"
        parent = self.directory / sanitize_name(env) / label
        path, count = parent / f"seed{seed}", 1
        while path.exists():
            path = parent / f"seed{seed}-{(count := count + 1)}"
        return self._create_writer(str(path))

    def __call__(self, rows: pd.DataFrame) -> None:
        # The labels and a sweep's values come before `step`.
        names = rows.columns[list(rows.columns).index("step") + 1 :]
        for row in rows.to_dict("records"):
            if (key := (row["env"], row["method"], row["seed"])) not in self._writers:
                self._writers[key] = self._open_writer(*key)
            for name in (name for name in names if pd.notna(row[name])):
                self._writers[key].add_scalar(name, row[name], row["step"])
            self._writers[key].flush()

    def close(self) -> None:
        while self._writers:
            self._writers.popitem()[1].close()


class LivePlot:
    """In a notebook, redraw each method's mean of these columns while it trains."""

    def __init__(self, *columns: str) -> None:
        self.columns = columns or ("coverage", "critic_loss")
        self._tables: list[pd.DataFrame] = []
        self._handle: Any = None
        self._next_time = 0.0

    def draw_figure(self) -> Image:
        table = pd.concat(self._tables).fillna({"coverage": 0})
        count = len(self.columns)
        figure, axes = plt.subplots(1, count, figsize=(4.5 * count, 3.6), squeeze=False)
        for ax, column in zip(axes[0], self.columns, strict=True):
            for method, rows in table.groupby("method", sort=False) if column in table else ():
                options = get_line_style(str(method))._asdict()
                ax.plot(rows.groupby("step")[column].mean(), label=title(str(method)), **options)
            label = title(column) if column in table else f"{title(column)} (not recorded)"
            ax.set(title=label, xlabel="Steps", xlim=(0, None))
            ax.xaxis.set_major_formatter(STEPS)
        figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
        return Image(png(figure).getvalue())

    def _update_display(self) -> None:
        start_time = monotonic()
        if self._handle is None:
            self._handle = display(self.draw_figure(), display_id=True)
        else:
            self._handle.update(self.draw_figure())
        self._next_time = monotonic() + REDRAW_RATIO * (monotonic() - start_time)

    def __call__(self, rows: pd.DataFrame) -> None:
        self._tables.append(rows)
        if monotonic() >= self._next_time:
            self._update_display()

    def close(self) -> None:
        if self._tables:
            self._update_display()
        self._tables, self._handle, self._next_time = [], None, 0.0
