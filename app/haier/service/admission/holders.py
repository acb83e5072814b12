"""What is done for a job that holds units: reports, leases, orders; and replaying a dead one."""

from collections.abc import Sequence

from haier.admission import jobs as commands
from haier.admission import reports
from haier.admission.reports import Report
from haier.errors import ConflictError
from haier.service import jobs, queueing
from haier.service.admission import offers
from haier.service.admission.turns import turn_in
from haier.service.context import Context
from haier.service.jobs import Job
from haier.store.database import Transaction


def report(context: Context, transaction: Transaction, job: Job, news: Report) -> Job:
    """Repeating the report that ended a job changes nothing."""
    if job.status.state not in ("reserved", "running"):
        repeated = {"dead": "failed"}.get(job.status.state, job.status.state) == news.state
        if repeated:
            return job
        raise ConflictError(f"job {job.id} is {job.status.state}, so it holds no reservation")
    offer = None
    if news.plan_id is not None:
        (offer,) = offers.offers_of(transaction.connection, job, [news.plan_id])
    with turn_in(context, transaction) as turn:
        reports.apply(turn, job.id, news, offer)
    return jobs.get(transaction.connection, job.id)


def renew(context: Context, transaction: Transaction, job: Job, seconds: float | None) -> Job:
    with turn_in(context, transaction) as turn:
        commands.renew(turn, job.id, seconds)
    return jobs.get(transaction.connection, job.id)


def give_back(context: Context, transaction: Transaction, job: Job) -> Job:
    """Release the lease, which finishes the job. For one that has ended it does nothing."""
    if job.open:
        with turn_in(context, transaction) as turn:
            commands.release(turn, job.id, f"released by {transaction.actor}")
    return jobs.get(transaction.connection, job.id)


def reoffer(context: Context, transaction: Transaction, job: Job, plan_ids: Sequence[int]) -> Job:
    """Say which plans a holder may be shrunk to from now on, best first."""
    accepted = offers.offers_of(transaction.connection, job, plan_ids)
    with turn_in(context, transaction) as turn:
        commands.reoffer(turn, job.id, accepted)
    return jobs.get(transaction.connection, job.id)


def refuse_order(context: Context, transaction: Transaction, job: Job, reason: str) -> Job:
    with turn_in(context, transaction) as turn:
        commands.refuse_order(turn, job.id, reason)
    return jobs.get(transaction.connection, job.id)


def rescale(
    context: Context, transaction: Transaction, job: Job, plan_id: int, *, reserve_first: bool
) -> Job:
    """Book the units for another plan and order the move; ConflictError if they are not free."""
    (offer,) = offers.offers_of(transaction.connection, job, [plan_id])
    with turn_in(context, transaction) as turn:
        commands.rescale(turn, job.id, offer, reserve_first=reserve_first)
    return jobs.get(transaction.connection, job.id)


def replay(context: Context, transaction: Transaction, job: Job) -> Job:
    """Give a dead job a fresh start, from planning on."""
    if job.status.state != "dead":
        raise ConflictError(f"job {job.id} is {job.status.state}; only a dead job is replayed")
    if job.status.admission:
        with turn_in(context, transaction) as turn:
            commands.revive(turn, offers.request_of(transaction.connection, job))
    job = jobs.save(transaction, job, "replayed", {"died_of": job.status.reason})
    return queueing.plan_again(context, transaction, job, f"replayed by {transaction.actor}")
