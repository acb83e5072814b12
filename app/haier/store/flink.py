"""Which jobs are followed on a Flink cluster, and how each piece of code has run there."""

from typing import Any

import sqlalchemy as sa

from haier.store import resources
from haier.store.database import upsert
from haier.store.resources import Resource
from haier.store.schema import metadata
from haier.store.schema import resources as resource_rows
from haier.store.schema import submissions as submission_rows

_RUNS_KEPT = 20

watches = sa.Table(
    "flink_watches",
    metadata,
    sa.Column(
        "job_id", sa.Text, sa.ForeignKey("submissions.job_id", ondelete="CASCADE"), primary_key=True
    ),
    sa.Column("cluster", sa.Text, nullable=False),
)

past_runs = sa.Table(
    "flink_runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("submission", sa.Text, nullable=False, index=True),
    sa.Column("tenant", sa.Text, nullable=False),
    sa.Column("code_key", sa.Text, nullable=False, index=True),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("ended", sa.Boolean, nullable=False),
    sa.Column("run", sa.JSON, nullable=False),
)


def watch(connection: sa.Connection, job_id: str, cluster: str) -> None:
    connection.execute(watches.insert(), {"job_id": job_id, "cluster": cluster})


def unwatch(connection: sa.Connection, job_id: str) -> None:
    connection.execute(watches.delete().where(watches.c.job_id == job_id))


def watched(connection: sa.Connection, cluster: str) -> list[Resource]:
    """Newest first."""
    serials = sa.select(submission_rows.c.serial).join(watches).where(watches.c.cluster == cluster)
    return resources.where(connection, resource_rows.c.serial.in_(serials))


def save_run(connection: sa.Connection, **row: Any) -> None:
    """Store a row of `past_runs`, keeping only the newest of its code."""
    upsert(connection, past_runs, row)
    same = past_runs.c.tenant == row["tenant"], past_runs.c.code_key == row["code_key"]
    kept = sa.select(past_runs.c.id).where(*same).order_by(past_runs.c.at.desc()).limit(_RUNS_KEPT)
    connection.execute(past_runs.delete().where(*same, past_runs.c.id.not_in(kept)))


def run(connection: sa.Connection, run_id: str) -> dict[str, Any] | None:
    query = sa.select(past_runs.c.run).where(past_runs.c.id == run_id)
    found: dict[str, Any] | None = connection.scalar(query)
    return found


def has_ended(connection: sa.Connection, submission: str) -> bool:
    """Whether the end of this submission has been learned from."""
    ended = sa.exists().where(past_runs.c.submission == submission, past_runs.c.ended)
    return bool(connection.scalar(sa.select(ended)))


def history(connection: sa.Connection, tenant: str, code_key: str) -> list[dict[str, Any]]:
    """Oldest first."""
    mine = past_runs.c.tenant == tenant, past_runs.c.code_key == code_key
    return list(
        connection.scalars(sa.select(past_runs.c.run).where(*mine).order_by(past_runs.c.at))
    )


def forget_before(connection: sa.Connection, moment: float) -> None:
    connection.execute(past_runs.delete().where(past_runs.c.at < moment))
