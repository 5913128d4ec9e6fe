"""Times a stream processor, ours or a peer, on backlogs of posts."""

import statistics
import time
from collections.abc import Callable, Sequence

from benchmarks.harness import Process, Record, Site, Spread


def throughput(
    site: Site, process: Process, backlogs: Sequence[list[Record]], finish: Callable[[], None] = lambda: None
) -> dict:
    """The first backlog only warms it up. Each ends when Redis holds its last offset and `finish` returns."""
    runs = []
    for records in backlogs:
        offer, end = site.offer(records), site.produced() + len(records)
        if runs:
            process.settle()
        began, cpu, redis_cpu = time.monotonic(), process.cpu_seconds(), site.redis_cpu_seconds()
        offer.send()
        process.until(lambda end=end: site.applied() >= end)
        finish()
        took = time.monotonic() - began
        used = process.cpu_seconds() - cpu, site.redis_cpu_seconds() - redis_cpu
        runs.append((len(records) / took, *(each / len(records) * 1e6 for each in used)))
    rates, cpu, redis_cpu = zip(*runs[1:], strict=True)
    return {
        "posts in a run": len(backlogs[-1]),
        "by users": len({user for user, _ in backlogs[-1]}),
        "posts a second": Spread.of(rates),
        "CPU, µs": statistics.median(cpu),
        "Redis CPU, µs": statistics.median(redis_cpu),
    }
