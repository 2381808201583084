"""Periodic events, counted in environment steps."""

from thesis_lib.core.state import Stateful


class IntervalSchedule(Stateful):
    """The first event is due at the first call."""

    state_names = ("next_step",)

    def __init__(self, interval: int) -> None:
        self.interval = interval
        self.next_step: int | None = None

    def count_due_events(self, step: int) -> int:
        """Return the number of events since the previous call."""
        first_step = step if self.next_step is None else self.next_step
        event_count = max(0, (step - first_step) // self.interval + 1)
        self.next_step = first_step + event_count * self.interval
        return event_count


def space_evenly(count: int, stop: int) -> list[int]:
    """Return up to `count` evenly spaced positive integers, the last of which is `stop`."""
    count = min(count, stop)
    return [stop * index // count for index in range(1, count + 1)]
