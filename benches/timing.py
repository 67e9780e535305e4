"""Timing rivals side by side, and printing the result as Markdown."""

import time
import timeit
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

# OpenBLAS's threads spin for a moment after a call, and would slow whatever runs next.
PAUSE = 0.25
SHORTEST_TIMING = 0.05
LONGEST_REPEATED = 4.0
# A sprint repeats a call for this long in each round.
SPRINT_ROUND = 0.005
# A shorter call wakes no threads, and so needs no pause.
SHORTEST_THREADED = 2e-4


class Timing(NamedTuple):
    """The best time of one call, and what it returned."""

    seconds: float
    answer: Any


def race(calls: dict[str, Callable[[], Any]], rounds: int, budget: float = 10) -> dict[str, Timing]:
    """Time the calls in turn and keep each one's best. A call stops repeating after `budget` s."""
    best: dict[str, Timing] = {}
    for done in range(rounds):
        for name, call in calls.items():
            if name in best and done * best[name].seconds > budget:
                continue
            time.sleep(PAUSE)
            started = time.perf_counter()
            answer = call()
            seconds = time.perf_counter() - started
            if seconds < SHORTEST_TIMING:
                # The first call after the pause is many times slower than a short one usually is.
                warm = min(timeit.repeat(call, number=1, repeat=3))
                number = max(1, int(SHORTEST_TIMING / 5 / warm))
                seconds = min(timeit.repeat(call, number=number, repeat=5)) / number
            elif seconds < LONGEST_REPEATED:
                # After the pause, a virtual machine can be slow to hand out fresh memory, which
                # would count most against whoever allocates most.
                seconds = min(seconds, timeit.timeit(call, number=1))
            if name not in best or seconds < best[name].seconds:
                best[name] = Timing(seconds, answer)
    return best


def sprint(calls: list[Callable[[], Any]], rounds: int) -> list[Timing]:
    """Like `race`, but with fewer pauses, for a table of many rows."""

    def best_time(call: Callable[[], Any], once: float, repeat: int) -> float:
        number = max(1, int(SPRINT_ROUND / once))
        return min(timeit.repeat(call, number=number, repeat=repeat)) / number

    answers = [call() for call in calls]
    times = [timeit.timeit(call, number=1) for call in calls]
    if min(times) < SHORTEST_THREADED:
        for _ in range(2 * rounds):
            times = [min(t, best_time(call, t, 1)) for call, t in zip(calls, times, strict=True)]
    else:
        for at, call in enumerate(calls):
            time.sleep(PAUSE / 2)
            repeat = 3 * rounds if times[at] < 2 * SPRINT_ROUND else max(1, rounds // 2)
            times[at] = min(times[at], best_time(call, times[at], repeat))
    return list(map(Timing, times, answers))


def duration(seconds: float) -> str:
    """Format a time with three significant digits."""
    unit, size = next(
        (u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= s or u == "µs"
    )
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def ratio(slower: Timing, faster: Timing) -> str:
    """Format how many times faster one timing is than another."""
    times = slower.seconds / faster.seconds
    return f"{times:.{0 if times >= 20 else 1 if times >= 1 else 2}f}x"


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    """Print each row as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def require(condition: bool, workload: str, ours: object, theirs: object) -> None:
    """Stop if the answers disagree: the time of a wrong answer means nothing."""
    if not condition:
        raise SystemExit(f"{workload}: the answers disagree: {ours} against {theirs}")
