"""Checks, cordons and the blacklist."""

import asyncio

import pytest

from haier.admission.spec import HealthCheck
from haier.service.admission import probes
from tests.admission.desk import GPU, Desk, site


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


def blacklisted(**host):
    rule = {"blacklist": {"failures": 1, "for_s": 100}}
    desk = Desk(site(hosts=4, gpu=1), partitions={"default": rule}, hosts={"main-1": host})
    desk.submit("job", 1)
    desk.report("job", "failed")
    assert states(desk)[0] == "blacklisted"
    return desk


@pytest.mark.parametrize(
    "changes",
    [
        [{"hosts": {"main-1": {"cordon": True}}}, {"hosts": {"main-1": {}}}],
        [{"partitions": {"default": None}}],
    ],
)
def test_an_operator_can_end_a_listing(changes):
    desk = blacklisted()
    for change in changes:
        desk.configure(**change)
        desk.round()
    assert states(desk)[0] == "up"


def test_a_host_that_is_down_is_not_called_up_when_its_listing_ends():
    desk = blacklisted(check={"url": "tcp://127.0.0.1:1", "failure_threshold": 1})
    desk.probe("main-1", False, at=10)
    desk.round(at=100)
    assert (states(desk)[0], desk.of_type("up")) == ("down", [])


def test_a_host_that_leaves_the_cluster_is_down_and_a_watched_job_is_only_rebooked():
    desk = Desk(site("a", cpu=2), site("b", cpu=2))
    desk.submit("leased", {"cpu": 1}, retention_s=30)
    desk.submit("watched", {"cpu": 1}, watched=True)
    desk.set_sites(site("b", cpu=2))
    desk.round(at=10)
    assert (desk.held("leased"), desk.held("watched")) == ({"a/cpu": 1}, {"b/cpu": 1})
    desk.round(at=40)
    assert desk.held("leased") is None
