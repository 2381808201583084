"""Where in the maze a run's goals and particles lay, as numbers."""

import pandas as pd

from thesis_lib.analysis.maps import cell_coverage, cells_of, layout_of
from thesis_lib.core.types import Array
from thesis_lib.experiments.results import StoredRun
from thesis_lib.runs import Runs

MASTERED = 0.9
KINDS = ("outside", "mastered", "to learn")


def quarters(run: StoredRun) -> dict[int, dict[str, Array]]:
    """Tracked results keep four snapshots of most runs; take the same four from all."""
    stored = list(run.snapshots().items())
    return dict(reversed(stored[:: -max(1, len(stored) // 4)]))


def _shares(run: StoredRun) -> dict[str, float]:
    layout = layout_of(run)
    cells, kinds, visited = set(layout.depths()), [], set()
    stored = list(quarters(run).values())
    for snapshot in stored:
        mastered = cell_coverage(snapshot, layout).T >= MASTERED
        visited.update(cells_of(snapshot["achieved"]))
        kinds += [
            "outside" if cell not in cells else "mastered" if mastered[cell] else "to learn"
            for cell in cells_of(snapshot["behavioural"])
        ]
    shares = {kind: kinds.count(kind) / len(kinds) for kind in KINDS}
    shares["visited"] = len(visited & cells) / len(cells)
    if "particles" in stored[-1]:
        shares["occupied"] = len(cells.intersection(cells_of(stored[-1]["particles"]))) / len(cells)
    return shares


def compute_goal_statistics(runs: Runs) -> pd.DataFrame:
    """A row per run, from a snapshot at the end of each quarter of it.

    - `outside`, `mastered`, `to learn`: the shares of its chosen goals that lay outside the maze,
      in cells where it then reached 90% of the test goals, and in other cells.
    - `visited`: the share of cells that hold one of the snapshots' achieved goals.
    - `occupied`: the share of cells that hold a particle at the end.
    """
    return pd.DataFrame(
        {"env": run.env, "method": run.method, "seed": run.seed, **_shares(run)}
        for run in runs.runs
    )


def shortfall(runs: Runs) -> pd.DataFrame:
    """Split 1 - coverage at each quarter of a run, by whether the missed goal's cell was found.

    A cell counts as found once one of a snapshot's 200 achieved goals has lain in it.
    """
    rows = []
    for run in runs.runs:
        layout, found = layout_of(run), set()
        cells = set(layout.depths())
        for step, snapshot in quarters(run).items():
            found |= cells.intersection(cells_of(snapshot["achieved"]))
            missed = (1 - cell_coverage(snapshot, layout).T) / len(cells)
            parts = {"in cells not found": cells - found, "in cells found": found}
            sums = {name: float(sum(missed[cell] for cell in part)) for name, part in parts.items()}
            rows.append({"method": run.method, "step": step, **sums})
    return pd.DataFrame(rows).groupby(["method", "step"], sort=False).mean()
