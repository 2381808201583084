"""What produced a run: the library's training files, its commit, its libraries and hardware."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import hashlib
import json
import platform
import re
import shutil
import subprocess
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import torch

PACKAGE = Path(__file__).parents[1]
ROOT = PACKAGE.parent
# Holds params.yaml and `data`. A built package has a copy of them without the runs' arrays.
DATA_ROOT = PACKAGE / "tracked" if (PACKAGE / "tracked").is_dir() else ROOT
TRAINING_PATHS = (
    *("config.py", "protocols.py", "core", "engine", "envs", "goal_spaces", "learners", "nn"),
    *("representation", "rewards", "selectors"),
)


def compute_digest(value: Any) -> str:
    """Hash JSON data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _hash_training_files() -> str:
    paths = [PACKAGE / name for name in TRAINING_PATHS]
    files = [file for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path])]
    return compute_digest(
        {
            file.relative_to(PACKAGE).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
            for file in files
            if ".ipynb_checkpoints" not in file.parts
        }
    )


# Read on import: a long-lived process keeps running the code that it loaded, whatever is edited.
LIBRARY_DIGEST = _hash_training_files()


def run_git(*arguments: str) -> str | None:
    """Return Git's output for this checkout, or None if the library does not lie in one."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        return None
    process = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True)
    return process.stdout.strip() if process.returncode == 0 else None


def has_uncommitted_changes() -> bool:
    paths = [f"{PACKAGE.name}/{name}" for name in TRAINING_PATHS]
    return bool(run_git("status", "--porcelain", "--", *paths))


def describe_hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    name = model[1] if model else platform.processor() or platform.machine()
    return f"{name} ({torch.backends.cpu.get_cpu_capability()})"


def _get_version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


def describe_provenance(device: torch.device) -> dict[str, Any]:
    libraries = ("torch", "numpy", "scipy", "scikit-learn", "gymnasium", "mujoco")
    versions = {name: _get_version(name) for name in libraries}
    return {
        "commit": run_git("rev-parse", "HEAD"),
        "uncommitted_changes": has_uncommitted_changes(),
        "versions": {"python": platform.python_version(), **versions},
        "hardware": describe_hardware(device),
        "device": device.type,
    }
