"""What a reviewer runs: check the tracked results, or train some of them again."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import sqrt

import pandas as pd

from thesis_lib import pipeline
from thesis_lib.experiments.figures import select_entries
from thesis_lib.experiments.playback import play_stored_policy
from thesis_lib.experiments.provenance import ROOT
from thesis_lib.experiments.records import Record, read_record
from thesis_lib.experiments.results import StoredRun
from thesis_lib.experiments.store import Store
from thesis_lib.experiments.tracking import TrackedRun, explain_staleness, read_entry, track_runs
from thesis_lib.runs import Runs

STANDARD_ERRORS = 3
README, README_TABLE = ROOT / "README.md", ROOT / "data/figures/claims.md"
README_PATTERN = re.compile(r"(?<=<!-- claims -->\n).*(?=<!-- /claims -->)", re.DOTALL)


def _find_readme_errors() -> Iterator[str]:
    """Its generated table must equal the copy that DVC hashes."""
    block = README_PATTERN.search(README.read_text(encoding="utf-8"))
    if README_TABLE.exists() and not (block and block[0] == README_TABLE.read_text("utf-8")):
        yield f"README.md: its table of claims differs from {README_TABLE.relative_to(ROOT)}"


def _find_run_errors(run: StoredRun, play: bool) -> Iterator[str]:
    if run.record["format"] > 1 and run.record["uncommitted_changes"]:
        yield "it was trained from uncommitted code; commit, delete it and run `make repro`"
    if not play:
        return
    curve = run.record["curve"]
    coverage = dict(zip(curve["step"], curve["coverage"], strict=True))
    for step, snapshot in run.snapshots().items():
        if coverage.get(step) != snapshot["outcomes"].mean():
            yield f"its curve and its test outcomes disagree at step {step}"
    if run.seed == 0 and not (run.record["failure"] or run.settings.has_own_policy):
        outcomes = play_stored_policy(run).successes
        expected, actual, count = curve["coverage"][-1], outcomes.mean(), len(outcomes)
        # Agresti and Coull's correction keeps the error above 0 at a coverage of 0 or 1.
        share = (expected * count + 2) / (count + 4)
        if abs(actual - expected) > STANDARD_ERRORS * sqrt(share * (1 - share) / count):
            yield f"its policy covers {actual:.3f}, and its record says {expected:.3f}"


def describe_processor(record: Record) -> str:
    """Return what a run's `seconds` were measured on."""
    return record["hardware"] if record.get("device") == "cuda" else "one core"


def _estimate_cost(stale_runs: Sequence[TrackedRun]) -> str:
    """Scale the time of each run's stored version, or else of another run of its experiment."""
    minutes: dict[str, float] = defaultdict(float)
    unknown_count = 0
    for run in stale_runs:
        store = run.entry.store
        if paths := store.list_variants(store.get_path(run.job)) or store.list_records():
            record = read_record(paths[0])
            seconds_per_step = record["curve"]["seconds"][-1] / record["settings"]["steps"]
            minutes[describe_processor(record)] += seconds_per_step * run.job.settings.steps / 60
        else:
            unknown_count += 1
    parts = [f"about {value:.1f} minutes on {processor}" for processor, value in minutes.items()]
    return ", plus ".join(parts + [f"{unknown_count} runs never timed"] * bool(unknown_count))


def check_results(play: bool = False) -> int:
    """Print each error, and return 1 if there is any. `play` also rolls out stored policies."""
    runs, stale_runs, sound_count = track_runs(pipeline.list_owned_entries()), [], 0
    stale_counts: Counter[tuple[str, str]] = Counter()
    for run in runs:
        if reason := explain_staleness(run):
            stale_runs.append(run)
            stale_counts[f"{run.entry.owner}: {run.job.method} on {run.job.env}", reason] += 1
            continue
        errors = list(_find_run_errors(read_entry(run.entry), play))
        print(*(f"{run.entry.owner}: {run.job}: {error}\n" for error in errors), sep="", end="")
        sound_count += not errors
    for (kind, reason), count in stale_counts.items():
        print(f"{kind}, {count} {'seed' if count == 1 else 'seeds'}: stale, because {reason}")
    print(f"{sound_count} of {len(runs)} runs are current")
    if stale_runs:
        print(f"Training the {len(stale_runs)} stale runs takes {_estimate_cost(stale_runs)}")
    readme_errors = list(_find_readme_errors())
    print(*(f"{error}\n" for error in readme_errors), sep="", end="")
    return int(sound_count < len(runs) or bool(readme_errors))


def retrain_runs(
    name: str,
    env: str | None,
    method: str | None,
    seed: int | None,
    workers: int | None,
    device: str,
) -> None:
    from thesis_lib.analysis.statistics import KEYS, score_each_run

    entries = select_entries(name, env, method, seed)
    scratch = Store(pipeline.BUILD / "retrained")
    pipeline.train_jobs([entry.stored_as for entry in entries], scratch, workers, device)
    for owner in dict.fromkeys(entry.owner for entry in entries):
        owned = [entry for entry in entries if entry.owner == owner]
        sides = {
            side: score_each_run(
                Runs(read_entry(entry, store) for entry in owned).curves
            ).set_index(KEYS)
            for side, store in {"tracked": None, "retrained": scratch}.items()
        }
        table = pd.concat(sides, axis=1).swaplevel(axis=1)[["final", "area"]]
        means = table.groupby("method", sort=False).mean()
        print(f"\n{owner}", table.round(3).to_string(), means.round(3).to_string(), sep="\n\n")
