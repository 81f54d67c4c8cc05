#!/usr/bin/env python3
"""A producer for the exec plugin that measures only what is in demand.

The target disk/var/log is the free space under /var/log.
"""

import json
import queue
import shutil
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple, TypedDict

INTERVAL = 5.0


class Row(NamedTuple):
    target: str
    datastore: str
    filter: str


class Demand(TypedDict):
    id: int
    add: list[dict[str, str]]
    remove: list[dict[str, str]]


def say(**message: object) -> None:
    print(json.dumps(message), flush=True)


def folder_of(target: str) -> Path:
    return Path("/", *target.split("/")[1:])


def measure(rows: set[Row]) -> None:
    for target in {row.target for row in rows}:
        try:
            free = shutil.disk_usage(folder_of(target)).free
        except OSError as error:
            print(error, file=sys.stderr)
        else:
            say(subject=target, action="urn:example:Space", json={"free": free})


def obey(demand: Demand, wanted: set[Row]) -> None:
    wanted -= {Row(**row) for row in demand["remove"]}
    added = {Row(**row) for row in demand["add"]}
    missing = [row.target for row in added if not folder_of(row.target).is_dir()]
    if missing:
        say(type="answer", id=demand["id"], accept=False, reason=f"{missing[0]} is no folder")
    elif added:
        say(type="answer", id=demand["id"], accept=True)
        wanted |= added
        measure(added)


def read_demands(demands: queue.Queue[Demand | None]) -> None:
    for line in sys.stdin:
        demands.put(json.loads(line))
    demands.put(None)


def main() -> None:
    demands: queue.Queue[Demand | None] = queue.Queue()
    threading.Thread(target=read_demands, args=(demands,), daemon=True).start()
    wanted: set[Row] = set()
    due = time.monotonic()
    while True:
        try:
            demand = demands.get(timeout=max(0.0, due - time.monotonic()))
        except queue.Empty:
            due = time.monotonic() + INTERVAL
            say(type="heartbeat")
            measure(wanted)
            continue
        if demand is None:  # the daemon has gone
            return
        obey(demand, wanted)


if __name__ == "__main__":
    main()
