"""Write several files so that, whenever the process dies, all of them take effect or none does.

They are written to a staging directory, and renaming that commits them. The next process to open
the store moves committed files to their paths.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

from filelock import FileLock

Opener = Callable[[Path], AbstractContextManager[IO[bytes]]]


@contextmanager
def write_atomically(root: Path, name: str) -> Iterator[Opener]:
    """Yield a function that opens files under `root`. `name` is unique among live processes."""
    staging, committed = (root / ".work" / state / name for state in ("staging", "committed"))
    shutil.rmtree(staging, ignore_errors=True)

    @contextmanager
    def open_staged(path: Path) -> Iterator[IO[bytes]]:
        (staged := staging / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        with staged.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())

    try:
        yield open_staged
        committed.parent.mkdir(exist_ok=True)
        with _lock_commits(root):
            staging.rename(committed)
    finally:
        # On a full disk, this frees the space.
        shutil.rmtree(staging, ignore_errors=True)
    recover_transactions(root)


def _lock_commits(root: Path) -> FileLock:
    return FileLock(root / ".work" / "committed.guard")


def recover_transactions(root: Path) -> None:
    """Move committed files to their paths. A record goes last: it declares its arrays complete."""
    if not any((committed := root / ".work" / "committed").glob("*")):
        return
    with _lock_commits(root):
        for directory in list(committed.iterdir()):
            files = [path for path in directory.rglob("*") if path.is_file()]
            for file in sorted(files, key=lambda path: path.suffix == ".json"):
                (target := root / file.relative_to(directory)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                file.replace(target)
            shutil.rmtree(directory)
