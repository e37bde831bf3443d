"""The observer through which another thread pauses, steps, changes and stops a search."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

from parsimon_core import ParsimonError, Search, hookimpl

REDRAW_SECONDS = 0.25


class Steering:
    """`changed` is called on the search's thread whenever there is something new to show."""

    def __init__(self, changed: Callable[[], None], generations: float = math.inf) -> None:
        self.search: Search | None = None
        self.paused = self.stopping = self.concluded = False
        self.allowance = generations  # how many may finish before the next pause
        self._changed, self._turn, self._due = changed, threading.Condition(), 0.0

    def allow(self, generations: float) -> None:
        """Go on for this many generations; 0 pauses after the current one."""
        with self._turn:
            self.allowance, self.paused = generations, self.paused and not generations
            self._turn.notify()

    def stop(self) -> None:
        with self._turn:
            self.stopping = True
            if self.search:
                self.search.request_stop()
            self.allow(math.inf)

    def swap(self, **changes: Any) -> None:
        with self._turn:
            if not (self.search and self.paused):
                raise ParsimonError("Pause the search before you change it.")
            self.search.swap(**changes)

    @hookimpl
    def parsimon_run_started(self, search: Search) -> None:
        with self._turn:
            self.search = search
            if self.stopping:
                search.request_stop()

    @hookimpl
    def parsimon_generation_finished(self, search: Search) -> None:
        with self._turn:
            self.allowance -= 1
            pausing = self.allowance <= 0 and not (self.stopping or search.stop_reason)
            self.paused, seconds = pausing, search.seconds
        if pausing or time.monotonic() > self._due:
            self._changed()
            self._due = time.monotonic() + REDRAW_SECONDS
        if pausing:
            with self._turn:
                self._turn.wait_for(lambda: not self.paused)
            search.seconds = seconds  # a pause does not count against `max_time`

    @hookimpl
    def parsimon_run_finished(self, error: BaseException | None) -> None:
        """This comes before the tracker's turn, so the result shows while the run is logged."""
        self.concluded = error is None
        self._changed()
