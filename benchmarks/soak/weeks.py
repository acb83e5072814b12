"""A real server, worker and Flink under load, with a clock that gains a day after each batch."""

import time
from itertools import pairwise
from pathlib import Path
from statistics import mean

import psutil

from tests.flink.download import VERSIONS
from tests.flink.harness import Flink, Gateway, set_rate
from tests.operations.support import DAY_S, QUICK, SECRET, Receiver, scrape
from tests.support.servers import EXAMPLE_CLUSTER, Server, until

_KEPT_DAYS = 7
_ROUNDS_A_DAY = 3
_JOBS_A_DAY = 4 * _ROUNDS_A_DAY
_PARTS = 5
_TIDES, _TIDE_DAYS = (20, 130), 10
"""The stream's records a second, and how long each rate lasts. A subtask can do 50."""
_STREAM = (
    "-Dexecution.checkpointing.interval=2s",
    "-Dhaier.may-shrink=true",
    "-Dhaier.scaling.max-parallelism=4",
)


def run(folder: Path, seconds: float, backends: dict[str, str]) -> str:
    keep = {f"keep_{what}_days": _KEPT_DAYS for what in ("jobs", "events", "dead_letters")}
    # Log lines carry the wall clock's time, so here only their count can bound them.
    keep |= {"keep_logs_days": 36_500, "keep_logs": 300}
    settings = {"webhook_hosts": "127.0.0.1", "validate_responses": 0, **keep, **backends}
    folder.mkdir()
    settings |= {"cluster": EXAMPLE_CLUSTER}
    with (
        Receiver() as receiver,
        Receiver() as broken,
        Flink(VERSIONS[-1], folder, cores=8) as flink,
        Gateway(folder, flink.url, **settings) as server,
    ):
        broken.reply = lambda _: 500
        for id, spec in {
            "all": {"url": receiver.url},
            "broken": {"url": broken.url, "types": ["cancelled"], "max_attempts": 1},
        }.items():
            server.call("PUT", f"/v1/webhooks/{id}", json={"spec": spec | {"secret": SECRET}})
        set_rate(folder / "rate", _TIDES[0])
        job = {"records": 10**12, "wait": 20, "rate": folder / "rate", "out": folder / "out"}
        stream = flink.run(server.address, "-p", 2, *_STREAM, name="tide", **job)
        days, end = [], time.monotonic() + seconds
        while time.monotonic() < end or len(days) < 2 * _PARTS:
            set_rate(folder / "rate", _TIDES[len(days) // _TIDE_DAYS % 2])
            _work(server)
            until(lambda: scrape(server)["haier_webhook_lag_seconds", "all"] == 0, "the webhook")
            days.append(_measure(server))
            server.advance(DAY_S)
        assert server.status(stream)["state"] == "running", server.status(stream)
        events = [request.event for request in receiver.requests]
    revisions = [event["revision"] for event in events]
    assert revisions == list(range(revisions[0], revisions[-1] + 1)), "events were lost or repeated"
    summary = (
        f"{len(days)} simulated days, {len(days) * _JOBS_A_DAY:,} jobs, {_KEPT_DAYS} days kept. "
        f"{_moves(events, len(days))} "
        f"All {len(revisions):,} events reached the webhook, each once and in order."
    )
    return f"{summary}\n\n{_table(days)}"


def _moves(events: list[dict], days: int) -> str:
    """A stream that turns round more often than its load flaps."""
    applied = (e for e in events if e["detail"].get("change") == "applied")
    sizes = [
        sum(v["parallelism"] for v in e["object"]["status"]["flink"]["vertices"]) for e in applied
    ]
    ups = [after > before for before, after in pairwise(sizes) if after != before]
    turns = sum(before != after for before, after in pairwise(ups))
    tides = (days - 1) // _TIDE_DAYS
    return (
        f"The stream moved {len(ups)} times, and turned round {turns} times for its load's {tides}."
    )


def _work(server: Server) -> None:
    """Advice that nobody takes, advice that is planned twice, a cancelled job and one that runs."""
    for _ in range(_ROUNDS_A_DAY):
        server.submit(search=QUICK)
        edited, cancelled = server.submit(search=QUICK), server.submit(search=QUICK)
        running = server.submit(search=QUICK, reserve=True, policy={"objective": "least-energy"})
        server.job(edited, "ready")
        server.call("PATCH", f"/v1/jobs/{edited}", json={"spec": {"input_bytes": 10**9}})
        server.call("DELETE", f"/v1/jobs/{cancelled}")
        server.job(running, "reserved")
        for state in ("running", "finished"):
            server.call("POST", f"/v1/jobs/{running}/reports", json={"state": state})
        server.job(edited, "ready")


def _measure(server: Server) -> dict[str, float]:
    metrics, api = scrape(server), psutil.Process(server.process.pid)
    files = (server.folder / "data").glob("haier.db*")
    disk_bytes = sum(file.stat().st_size for file in files) or metrics["haier_database_bytes"]
    return {
        "Stored jobs": sum(value for key, value in metrics.items() if key[0] == "haier_jobs"),
        "Stored events": metrics["haier_events"],
        "Disk (MB)": disk_bytes / 1e6,
        "API memory (MB)": _private_mb(api),
        "Worker memory (MB)": sum(map(_private_mb, api.children(recursive=True))),
    }


def _private_mb(process: psutil.Process) -> float:
    """Without the pages of libraries, which the system drops and reads again as it likes."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


def _table(days: list[dict[str, float]]) -> str:
    edges = [len(days) * part // _PARTS for part in range(_PARTS + 1)]
    spans = list(pairwise(edges))
    means = [{name: mean(day[name] for day in days[a:b]) for name in days[0]} for a, b in spans]
    rows = [
        ["Days", *days[0]],
        ["---", *["--:"] * len(days[0])],
        *(
            [f"{a + 1}–{b}", *(f"{v:,.1f}" if "MB" in k else f"{v:,.0f}" for k, v in part.items())]
            for (a, b), part in zip(spans, means, strict=True)
        ),
        ["Last fifth / third", *(f"{means[-1][name] / means[2][name]:.2f}" for name in days[0])],
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
