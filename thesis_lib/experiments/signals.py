"""How a training process ends: on an interrupt, or with its parent."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def defer_interrupt() -> Iterator[threading.Event]:
    """Turn a first Ctrl-C into an event, and raise it on exit. A second one raises at once.

    Training can then save a checkpoint. Also, an interrupt inside one of PyTorch's imports would
    leave the process unable to train.
    """
    event, previous = threading.Event(), signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield event
        return

    def handle_interrupt(*_: object) -> None:
        if event.is_set():
            raise KeyboardInterrupt
        event.set()

    signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield event
    except Exception:
        # The interrupt also ends child processes, such as the compiler, which then report errors.
        if not event.is_set():
            raise
    finally:
        signal.signal(signal.SIGINT, previous)
    if event.is_set():
        raise KeyboardInterrupt


def exit_with_parent(parent_id: int) -> None:
    """A process outlives a killed parent, and would go on writing to the store."""

    def poll_parent() -> None:
        while os.getppid() == parent_id:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=poll_parent, daemon=True).start()
