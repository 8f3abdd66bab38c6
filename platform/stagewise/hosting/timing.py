"""The speed of a stage and of a chain, measured by asking the same questions again."""

from collections import defaultdict
from collections.abc import Iterable

from stagewise.core.document import Document
from stagewise.core.progress import Report
from stagewise.hosting import hardware
from stagewise.hosting.hosted import size
from stagewise.hosting.pool import WorkerPool, worker_key
from stagewise.hosting.prediction import Call
from stagewise.storage.records import Speed

_LEAST_SECONDS = 1e-9


class Stopwatch:
    """Times each call, and each run of calls to one shared model, once."""

    def __init__(self, pool: WorkerPool) -> None:
        self._pool = pool
        self._seconds: dict[tuple[Call, ...], float] = {}

    def stage_speed(
        self, call: Call, chain: Iterable[Call], gold: Document, report: Report | None = None
    ) -> Speed | None:
        """The call alone, with nothing cached. Words and sentences are counted in `gold`."""
        by_worker, calls = _by_worker(chain), list(call.walk())
        if any(c.usage.seconds is None for c in calls):
            return None
        seconds = sum(self._timed((c,), by_worker[worker_key(c.part)], report) for c in calls)
        memory = [c.usage.peak_memory_mb for c in calls]
        return Speed(
            words_per_second=gold.word_count / seconds,
            sentences_per_second=len(gold) / seconds,
            load_seconds=sum(c.load_seconds for c in calls),
            peak_memory_mb=None if None in memory else sum(filter(None, memory)),
            device=next((c.usage.device for c in calls if c.usage.device != "cpu"), "cpu"),
            processor=hardware.processor_name(),
            threads=max(c.usage.threads for c in calls),
        )

    def chain_speed(
        self, chain: Iterable[Call], gold: Document, report: Report | None = None
    ) -> float | None:
        """Words per second. The stages of a shared model are timed together, as they run."""
        seconds, by_worker = 0.0, _by_worker(chain).values()
        if any(call.usage.seconds is None for calls in by_worker for call in calls):
            return None
        for calls in by_worker:
            first = calls[0]
            # A warm prediction that no cache helped is a measurement already.
            if first.was_warm and not first.part.is_shared and calls not in self._seconds:
                seconds += _spent(calls)
            else:
                seconds += self._timed(calls, calls, report)
        return gold.word_count / seconds if seconds else None

    def _timed(
        self, calls: tuple[Call, ...], together: Iterable[Call], report: Report | None
    ) -> float:
        """`together` are the chain's calls to the same worker, whose cache these may have used."""
        if calls[0].usage.is_self_timed:
            return _spent(calls)
        if calls not in self._seconds:
            last, questions = calls[-1], [call.question for call in calls]
            expected = _spent(together)
            patience = self._pool.resources.patience(sum(size(q.document) for q in questions))
            with self._pool.worker(last.part, last.gold, is_scored=False) as worker:
                worker.remembers |= last.usage.remembers  # it may have been loaded just for this
                seconds = worker.host.call(
                    last.part.name, "time", questions, expected, timeout=patience, report=report
                )
            self._seconds[calls] = max(seconds, _LEAST_SECONDS)
        return self._seconds[calls]


def _spent(calls: Iterable[Call]) -> float:
    return sum(max(call.usage.seconds or 0, _LEAST_SECONDS) for call in calls)


def _by_worker(chain: Iterable[Call]) -> dict[str, tuple[Call, ...]]:
    found: dict[str, tuple[Call, ...]] = defaultdict(tuple)
    for call in chain:
        for one in call.walk():
            found[worker_key(one.part)] += (one,)
    return found
