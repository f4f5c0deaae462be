"""Array work on several cores. numpy and the codecs let go of the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextvars import copy_context
from typing import TypeVar

from splat_plugin.progress import Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], progress: Progress = silent) -> Iterator[Result]:
    """The results, in order. What has not begun is dropped if the caller stops early."""
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    threads, context = ThreadPoolExecutor(min(4, os.cpu_count() or 1)), copy_context()  # it holds numpy's errstate
    try:
        for done, result in enumerate(threads.map(lambda item: context.copy().run(work, item), items), 1):
            progress(done / len(items))
            yield result
    finally:
        threads.shutdown(cancel_futures=True)
