"""Run the pipeline at another profile, in a copy, so that the tracked results stay as they are."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import yaml

from thesis_lib.experiments.params import read_params
from thesis_lib.experiments.provenance import ROOT
from thesis_lib.experiments.store import Store
from thesis_lib.pipeline import BUILD

# The digests of the files that the pipeline copied or rewrote. Any other content is a user's.
MANIFEST = ".copied.json"
COPIED_PATTERNS = (
    *("thesis_lib/**/*", "methods/**/*", "notebooks/*.ipynb"),
    *("dvc.yaml", ".dvcignore", "README.md"),
)


def _run_dvc(directory: Path, *arguments: str) -> None:
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": search_path, "DVC_NO_ANALYTICS": "1"}
    subprocess.run(["dvc", *arguments], cwd=directory, env=environment, check=True)


def _hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def _write_manifest(copy: Path, names: Iterable[str]) -> None:
    (copy / MANIFEST).write_text(json.dumps({name: _hash_file(copy / name) for name in names}))


def copy_pipeline(profile: str, copy: Path) -> list[str]:
    """Copy the code and settings, and return the files' names.

    Results and a user's own files stay. A copied file that a user has edited moves to `replaced/`.
    """
    params = read_params()
    params.defaults(profile)
    paths = [path for pattern in COPIED_PATTERNS for path in ROOT.glob(pattern)]
    envs = {env for experiment in params.experiments.values() for env in experiment.envs}
    paths += [path for env in envs if (path := (ROOT / env).resolve()).is_relative_to(ROOT)]
    contents = {
        path.relative_to(ROOT).as_posix(): path.read_bytes()
        for path in paths
        if path.is_file() and "__pycache__" not in path.parts
    }
    values = params.model_dump() | {"profile": profile}
    contents["params.yaml"] = yaml.safe_dump(values, sort_keys=False).encode()
    manifest = json.loads((copy / MANIFEST).read_bytes()) if (copy / MANIFEST).exists() else {}
    for name in {*manifest, *contents}:
        if not (path := copy / name).exists() or not path.resolve().is_relative_to(copy.resolve()):
            continue
        digest = _hash_file(path)
        if digest != manifest.get(name) and path.read_bytes() != contents.get(name):
            (backup := copy / "replaced" / digest / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, backup)
            print(f"{path} was edited, and is kept as {backup}", file=sys.stderr)
        path.unlink()
    for name, content in contents.items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(content)
    _write_manifest(copy, contents)
    return list(contents)


def _add_missing_results(source: Path, target: Path) -> None:
    records = [p for directory in source.glob("runs/*") for p in Store(directory).list_records()]
    paths = [path.with_suffix(suffix) for path in records for suffix in (".npz", ".json")]
    for path in [*paths, *source.glob("fixtures/*.json")]:
        if not (destination := target / path.relative_to(source)).exists():
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, destination)


def run_profile(profile: str, stages: list[str], fresh: bool = False) -> None:
    """A fresh run is a trial: it neither reuses earlier results nor adds to DVC's cache."""
    read_params().defaults(profile)
    copy, shared = BUILD / "profiles" / profile, ROOT / "data" / "profiles" / profile
    if fresh:
        for name in ("data/runs", "data/fixtures", ".dvc"):
            shutil.rmtree(copy / name, ignore_errors=True)
        (copy / "dvc.lock").unlink(missing_ok=True)
    elif shared.with_name(f"{profile}.dvc").exists() and not shared.exists():
        raise FileNotFoundError(f"{shared} is in DVC but not here: run `dvc pull` first")
    else:
        _add_missing_results(shared, copy / "data")
    names = copy_pipeline(profile, copy)
    if not (copy / ".dvc").exists():
        _run_dvc(copy, "init", "--no-scm", "--quiet")
    _run_dvc(copy, "config", "core.check_update", "false")
    try:
        _run_dvc(copy, "repro", *stages)
    finally:
        # The stages rewrite notebooks and the README.
        _write_manifest(copy, names)
    if not fresh:
        ignored = shutil.ignore_patterns(".work")
        shutil.copytree(copy / "data", shared, ignore=ignored, dirs_exist_ok=True)
        _run_dvc(ROOT, "add", "--quiet", str(shared))
        print(f"The results are in {shared} and in DVC's cache; `dvc push` shares them.")
