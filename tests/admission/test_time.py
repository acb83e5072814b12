"""Leases, holds, retries, hosts and searches: the rules that depend on the clock."""

import asyncio

import pytest

from haier.admission import jobs, reports, searches
from haier.admission.spec import YEAR_S, HealthCheck
from haier.admission.state import Offer, Search
from haier.errors import ConflictError
from haier.service.admission import probes
from tests.admission.desk import CPU, GPU, Desk, site

HOLD_AT_ONCE = {"default": {"hold_after_s": 0}}


@pytest.mark.parametrize(
    ("time_s", "options", "lease_s"),
    [
        (100, {}, 200),
        (5, {}, 60),
        (1e300, {}, YEAR_S),
        (5, {"unbounded": True}, 3600),
        (100, {"lease_s": 7}, 7),
    ],
)
def test_a_lease_runs_out_after_its_time(time_s, options, lease_s):
    desk = Desk(site(gpu=1))
    desk.submit("job", Offer(0, {GPU: 1}, time_s, 1), **options)
    assert desk.round(at=lease_s - 1) == []
    desk.round(at=lease_s)
    assert desk.ending("job") == ("finished", "its lease ran out")


def test_a_watched_job_needs_no_lease():
    desk = Desk(site(gpu=1))
    desk.submit("job", 1, watched=True)
    assert desk.round(at=10**7) == []


def test_a_job_gets_the_hold_only_once_it_has_waited_long():
    desk = Desk(site(gpu=4))
    desk.submit("busy", 2)
    desk.submit("large", 4)
    desk.round(at=299)
    assert desk["large"].hold is None
    desk.round(at=300)
    assert desk.snapshot().queue[0].promised_at.timestamp() == 2000


def test_a_long_job_may_use_what_the_hold_will_not_need():
    desk = Desk(site(gpu=5, cpu=1), partitions=HOLD_AT_ONCE)
    desk.submit("busy", 2, lease_s=100)
    desk.submit("large", 4)
    for id, plan in (("spare", 1), ("needed", 1), ("elsewhere", {CPU: 1})):
        desk.submit(id, plan)
    assert desk.granted() == ["busy", "spare", "elsewhere"]


def test_a_job_that_passed_a_hold_cannot_renew_beyond_its_start():
    desk = Desk(site(gpu=4), partitions=HOLD_AT_ONCE)
    desk.submit("busy", 2, lease_s=100)
    desk.submit("large", 4)
    desk.now = 1
    desk.submit("small", 2, lease_s=80)
    desk.do(jobs.renew, "small", 500)
    assert desk["small"].reservation.until == 100
    with pytest.raises(ConflictError, match="cannot go beyond"):
        desk.do(jobs.renew, "small", 500)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_job_that_passed_a_hold_cannot_delay_it_by_rescaling(ordered):
    desk, smaller = Desk(site(gpu=4), partitions=HOLD_AT_ONCE), Offer(1, {GPU: 1}, 1000, 1000)
    desk.submit("busy", 2, lease_s=100)
    desk.submit("large", 4)
    desk.submit("small", 2, lease_s=80)
    desk.now = 70
    if ordered:
        desk.do(jobs.rescale, "small", smaller, reserve_first=False)
    desk.do(reports.apply, "small", reports.Report(state="rescaled", plan_id=1), smaller)
    assert (desk.held("small"), desk["small"].reservation.until) == ({GPU: 1}, 100)
    desk.round(at=100)
    assert desk.held("large") == {GPU: 4}


def test_nothing_is_held_for_a_start_that_a_stream_would_never_allow():
    desk = Desk(site(gpu=4), partitions=HOLD_AT_ONCE)
    desk.submit("stream", 2, unbounded=True)
    desk.submit("large", 4)
    desk.submit("small", 2, lease_s=10**6)
    assert desk.granted() == ["stream", "small"]


def test_better_standing_passes_a_hold():
    desk = Desk(site(gpu=4), partitions=HOLD_AT_ONCE, tenants={"x": {"guarantee": {"gpu": 2}}})
    desk.submit("busy", 2, lease_s=100)
    desk.submit("large", 4)
    desk.submit("guaranteed", 2, tenant="x")
    assert desk.granted() == ["busy", "guaranteed"]


@pytest.mark.parametrize(
    ("terms", "report", "outcome"),
    [
        ({}, {"state": "failed"}, "failed"),
        ({"retry": {"when": "never"}}, {"state": "failed"}, "failed"),
        ({"retry": {}, "schedule_once": True}, {"state": "failed"}, "failed"),
        ({"retry": {}}, {"state": "finished"}, "finished"),
        ({"retry": {"when": "always"}}, {"state": "finished"}, None),
        ({"retry": {"max_failures": 1, "at_maximum": "failed"}}, {"state": "failed"}, "failed"),
        (
            {"retry": {"max_failures": 1, "exempt_causes": ["TaskManager lost"]}},
            {"state": "failed", "cause": "TaskManager lost: heartbeat"},
            None,
        ),
    ],
)
def test_the_retry_rule_decides_whether_a_job_ends(terms, report, outcome):
    desk = Desk(site(gpu=1))
    desk.submit("job", 1, **terms)
    desk.report("job", **report)
    assert desk.ending("job")[0] == outcome
    assert ("job" in desk.ledger.jobs) == (outcome is None)


def test_the_back_off_doubles_up_to_its_maximum():
    desk, waits = Desk(site(gpu=1)), []
    for _ in range(4):
        desk.submit("job", 1, retry={"max_failures": 9, "backoff_s": 10, "max_backoff_s": 50})
        desk.round(at=desk["job"].not_before)
        desk.report("job", "failed")
        waits.append(desk["job"].not_before - desk.now)
    assert waits == [10, 20, 40, 50]


def test_a_failure_on_a_host_that_is_down_does_not_count():
    check = {"url": "tcp://127.0.0.1:1", "failure_threshold": 1}
    desk = Desk(site(hosts=2, gpu=1), hosts={"main-1": {"check": check}})
    desk.submit("job", 1, retry={"max_failures": 1})
    desk.probe("main-1", False, at=10)
    desk.report("job", "failed")
    assert (desk.held("job"), desk["job"].failures, desk["job"].not_before) == (None, 0, 20)


def test_a_job_that_a_drain_stops_is_planned_again_however_it_goes():
    desk = Desk(site(hosts=2, gpu=1))
    desk.submit("job", 1, may_stop=True)
    desk.configure(hosts={"main-1": {"drain": True}})
    desk.round()
    desk.report("job", "failed", exit_code=143)
    assert (desk["job"].failures, desk["job"].reason) == (0, "host main-1 is being drained")
    assert desk["job"].request.offers == ()


def test_an_address_that_cannot_be_used_fails_its_own_check_only():
    check = HealthCheck(url="tcp://127.0.0.1\0:1")
    failure = asyncio.run(probes._probe(asyncio.Semaphore(), check))
    assert "null" in failure


def states(desk):
    return [host.state for host in desk.snapshot().hosts]


def test_thresholds_count_probes_in_a_row():
    check = {"url": "tcp://127.0.0.1:1", "failure_threshold": 2, "success_threshold": 2}
    desk, seen = Desk(site(gpu=1), hosts={"main-1": {"check": check}}), []
    for at, passes in enumerate((False, True, False, False, True, False, True, True)):
        desk.probe("main-1", passes, at)
        seen += states(desk)
    assert seen == ["up"] * 3 + ["down"] * 4 + ["up"]


def test_a_cordon_ends_at_its_time():
    desk = Desk(site(gpu=1), hosts={"main-1": {"cordon_until": "1970-01-01T00:01:00Z"}})
    desk.submit("job", 1)
    assert "while hosts are down, cordoned or blacklisted" in desk["job"].reason
    desk.round(at=60)
    assert desk.held("job") == {GPU: 1}


def test_only_recent_failures_blacklist_a_host_and_only_with_a_rule():
    def after_failures(moments, **partition):
        desk = Desk(site(hosts=4, gpu=1), partitions={"default": partition})
        for desk.now in moments:
            desk.submit(f"job-{desk.now}", 1)
            desk.report(f"job-{desk.now}", "failed")
        return states(desk)[0]

    assert after_failures((0, 1, 2)) == "up"
    assert after_failures((0, 1, 600), blacklist={}) == "up"
    assert after_failures((0, 1, 599), blacklist={}) == "blacklisted"


def test_a_host_that_leaves_the_cluster_is_down_and_a_watched_job_is_only_rebooked():
    desk = Desk(site("a", cpu=2), site("b", cpu=2))
    desk.submit("leased", {"cpu": 1}, retention_s=30)
    desk.submit("watched", {"cpu": 1}, watched=True)
    desk.set_sites(site("b", cpu=2))
    desk.round(at=10)
    assert (desk.held("leased"), desk.held("watched")) == ({"a/cpu": 1}, {"b/cpu": 1})
    desk.round(at=40)
    assert desk.held("leased") is None


def test_a_job_is_searched_again_when_more_is_free_and_ever_more_rarely():
    cap = {"counter": "units", "of": "gpu", "maximum": 3}
    desk = Desk(site(gpu=8, cpu=8), limits={"cap": cap})
    desk.submit("busy", {CPU: 5})
    desk.submit("job", 4, replannable=True)
    assert searches.worth_searching(desk.turn()) == {}
    desk.now = 5
    assert searches.worth_searching(desk.turn()) == {"job": {GPU: 3, CPU: 3}}
    searched = Search(at=5, units={GPU: 3, CPU: 3})
    desk.do(lambda turn: turn.change(turn.jobs["job"], last_search=searched))
    desk.now = 9
    desk.report("busy", "finished")
    assert searches.worth_searching(desk.turn()) == {}
    desk.now = 10
    assert searches.worth_searching(desk.turn()) == {"job": {GPU: 3, CPU: 8}}
