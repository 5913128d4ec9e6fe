"""A script that installs a conda-forge package: `conda.py SPEC PREFIX [--alone]`.

It runs as a process of its own, so that it can be interrupted and its threads end with it.
"""

import asyncio
import sys

import rattler


async def install(spec: str, prefix: str, *flags: str) -> None:
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    if "--alone" in flags:
        records = list(filter(rattler.MatchSpec(spec).matches, records))
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install(*sys.argv[1:]))
    except Exception as error:  # rattler's errors share no base class
        sys.exit(" ".join(str(error).split()))
