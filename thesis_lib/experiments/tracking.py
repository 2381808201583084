"""Whether an experiment's tracked runs are current, by their settings and their fixtures.

`data/fixtures/<experiment>.json` holds each kind's signature, and a digest of the code and settings
under which it was last confirmed. While that digest holds, no fixture has to run.
"""

import json
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple
from zipfile import is_zipfile

from thesis_lib.experiments import fixtures
from thesis_lib.experiments.jobs import Fixture, Job
from thesis_lib.experiments.labels import describe_differences
from thesis_lib.experiments.params import Entry
from thesis_lib.experiments.provenance import DATA_ROOT, compute_digest
from thesis_lib.experiments.records import encode_record, parse_settings, read_record
from thesis_lib.experiments.results import StoredRun
from thesis_lib.experiments.store import Store, is_record_current

FIXTURE_DIRECTORY = DATA_ROOT / "data" / "fixtures"
SIGNATURE_CACHE = DATA_ROOT / "build" / "fixtures"
FIXTURE_CODE_DIGEST = compute_digest(Path(fixtures.__file__).read_text(encoding="utf-8"))


class StaleRunWarning(UserWarning):
    """A tracked run is not what the library would train now."""


class TrackedRun(NamedTuple):
    entry: Entry
    job: Job  # as it is stored, with its fixture
    fixture_entry: dict[str, Any]
    changed_values: list[str]  # of the fixture, against the one on file


def _get_signature(job: Job) -> fixtures.Signature:
    fixture_job = fixtures.shrink_job(job)
    if job.has_user_code:
        return fixtures.run_fixture(fixture_job)
    settings = fixture_job.settings.model_dump(mode="json")
    path = SIGNATURE_CACHE / f"{compute_digest([job.source, FIXTURE_CODE_DIGEST, settings])}.json"
    if not path.exists():
        signature = fixtures.run_fixture(fixture_job)
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            json.dump(signature, file)
        Path(file.name).replace(path)
    return json.loads(path.read_bytes())


def _get_fixture_key(job: Job) -> str:
    return f"{job.method} on {job.env}"


def _confirm_fixture(job: Job, stored: dict[str, Any] | None) -> tuple[dict[str, Any], list[str]]:
    """Return the entry as it should be on file, and the values in which the stored one differs."""
    settings = job.settings.model_dump(mode="json", exclude={"seed"})
    stamp = {"confirmed": compute_digest([job.source, FIXTURE_CODE_DIGEST, settings])}
    # No digest covers a user's code, so its fixture runs each time.
    if stored and stored["confirmed"] == stamp["confirmed"] and not job.has_user_code:
        return stored, []
    signature = _get_signature(job)
    changed_values = fixtures.list_changed_values(stored["signature"], signature) if stored else []
    if stored and not changed_values:
        return stored | stamp, []
    return stamp | {"signature": signature}, changed_values


def track_runs(entries: Iterable[Entry]) -> list[TrackedRun]:
    @cache
    def read_fixture_file(experiment: str) -> dict[str, Any]:
        path = FIXTURE_DIRECTORY / f"{experiment}.json"
        return json.loads(path.read_bytes()) if path.exists() else {}

    confirmed, runs = {}, []
    for entry in entries:
        job, key = entry.stored_as, _get_fixture_key(entry.stored_as)
        if (entry.owner, key) not in confirmed:
            stored = read_fixture_file(entry.owner).get(key)
            confirmed[entry.owner, key] = _confirm_fixture(job, stored)
        fixture_entry, changed_values = confirmed[entry.owner, key]
        fixture = Fixture(compute_digest(fixture_entry["signature"]), "format_1" in fixture_entry)
        runs.append(TrackedRun(entry, replace(job, fixture=fixture), fixture_entry, changed_values))
    return runs


def write_fixture_file(experiment: str, runs: Sequence[TrackedRun]) -> None:
    FIXTURE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    content = {_get_fixture_key(run.job): run.fixture_entry for run in runs}
    (FIXTURE_DIRECTORY / f"{experiment}.json").write_bytes(encode_record(content))


def explain_staleness(run: TrackedRun) -> str | None:
    """Return why the run has to be trained, or None if it is current."""
    store, job = run.entry.store, run.job
    if (stored := store.find_run(job)) is None:
        if not (variants := store.list_variants(store.get_path(job))):
            return "it is missing"
        settings = (parse_settings(read_record(variants[0])), job.settings)
        notes = describe_differences([config.model_dump() for config in settings])[1]
        return f"its settings changed ({', '.join(notes)})"
    if not is_record_current(stored[1], job):
        details = f" ({', '.join(run.changed_values)})" if run.changed_values else ""
        return f"its regression fixture changed{details}"
    return None if is_zipfile(stored[0].with_suffix(".npz")) else "its arrays are damaged"


def read_entry(entry: Entry, store: Store | None = None) -> StoredRun:
    """Return a run under its experiment's labels: the tracked one, unless a store is given."""
    if (stored := (store or entry.store).find_run(entry.stored_as)) is None:
        raise FileNotFoundError(f"{entry.owner} lacks {entry.job}: run `make repro`")
    return StoredRun(entry.job.env, entry.job.method, stored[1], stored[0])


def read_tracked_runs(entries: Sequence[Entry]) -> list[StoredRun]:
    runs = [read_entry(entry) for entry in entries]
    pairs = zip(runs, track_runs(entries), strict=True)
    if stale := [(run, t) for run, t in pairs if not is_record_current(run.record, t.job)]:
        message = (
            f"Stale results: {len(stale)} of {len(runs)} runs, such as {stale[0][0]}: "
            f"{explain_staleness(stale[0][1])}. `make repro` trains them again"
        )
        warnings.warn(message, StaleRunWarning, stacklevel=3)
    return runs
