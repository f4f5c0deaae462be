"""What the last picture cost."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_uint, c_uint64
from dataclasses import dataclass
from time import perf_counter_ns

from engine.render.calls import QUERY_RESULT, TIMESTAMP, Calls

IDLE_NANOSECONDS = 250_000_000


@dataclass(frozen=True)
class Stats:
    """What a picture cost."""

    gpu_ms: dict[str, float]
    """By stage, in their order."""
    counts: dict[str, int]
    """Whatever the plugins count."""
    memory: dict[str, int]
    """Bytes on the GPU, by purpose."""

    def __str__(self) -> str:
        lines = [f"{stage}: {ms:.2f} ms" for stage, ms in self.gpu_ms.items()]
        lines += [f"{what}: {count:,}" for what, count in self.counts.items()]
        return "\n".join(
            lines + [f"memory for {purpose}: {size / 1e6:,.1f} MB" for purpose, size in self.memory.items()]
        )


class Stopwatch:
    """Stamps the time on the GPU as each stage ends. Nothing waits until the times are asked for."""

    def __init__(self, calls: Calls, finish: Callable[[], None] | None) -> None:
        """With `finish`, the host's clock is used, as llvmpipe's timers miss most of its work."""
        self._calls, self._finish = calls, finish
        self._queries: list[int] = []
        self._laps: list[tuple[str, int]] = []
        self._is_running, self._next_due = False, 0

    def start(self) -> None:
        """Stamps slow a picture down, so it gets them only if the last times were asked for, or are old."""
        self._is_running = (now := perf_counter_ns()) >= self._next_due
        if self._is_running:
            self._next_due, self._laps = now + IDLE_NANOSECONDS, []
            self.lap("")

    def skip(self) -> None:
        """All since the last lap was the host's time, and is no stage."""
        self.lap("")

    @contextmanager
    def stage(self, stage: str) -> Iterator[None]:
        """All within is one stage, whatever its own laps."""
        was_running, self._is_running = self._is_running, False
        try:
            yield
        finally:
            self._is_running = was_running
        self.lap(stage)

    def lap(self, stage: str) -> None:
        """All since the last lap was part of this stage."""
        if not self._is_running:
            return
        if self._finish:
            self._finish()
            self._laps.append((stage, perf_counter_ns()))
            return
        if len(self._laps) == len(self._queries):
            self._calls.make_queries(1, byref(query := c_uint()))
            self._queries.append(query.value)
        self._calls.query_counter(name := self._queries[len(self._laps)], TIMESTAMP)
        self._laps.append((stage, name))

    def milliseconds(self) -> dict[str, float]:
        self._next_due = 0
        times = [mark if self._finish else self._nanoseconds(mark) for _, mark in self._laps]
        stages: dict[str, float] = {}
        for (stage, _), began, ended in zip(self._laps[1:], times, times[1:], strict=False):
            stages[stage] = stages.get(stage, 0) + (ended - began) / 1e6
        return {stage: ms for stage, ms in stages.items() if stage}

    def _nanoseconds(self, query: int) -> int:
        self._calls.query_result(query, QUERY_RESULT, byref(time := c_uint64()))
        return time.value
