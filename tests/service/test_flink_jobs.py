"""What the core does differently for a job that runs on a known Flink cluster."""

import pytest

from haier.costs import VertexHints
from haier.errors import ConflictError
from haier.flink.status import FlinkRun
from haier.graphs import read_graph
from haier.service import choosing, cluster_sources, jobs, submitting
from haier.service.access import HAIER, Caller
from haier.service.jobs import JobSpec
from haier.store.resources import Filter
from tests.support.servers import GRAPHS

GRAPH = read_graph((GRAPHS / "v1.20-stream-window.bin").read_bytes())
VERTEX = GRAPH.vertices[0].id


@pytest.fixture
def running(context):
    cluster_sources.prepare(context)
    hints = VertexHints(min_parallelism=4, max_parallelism=4, unlock=True)
    spec = JobSpec(target="flink", vertices={VERTEX: hints})
    run = FlinkRun(cluster="default", origin="gateway", change="applied", state="RUNNING")
    return submitting.submit(context, HAIER, GRAPH, spec, flink=run, state="running")


def test_only_an_admin_releases_units_that_flink_uses(context, running):
    owner = Caller("owner", "submitter", "default")
    with pytest.raises(ConflictError, match="end it there"):
        choosing.cancel(context, owner, running.id)
    assert choosing.cancel_matching(context, owner, Filter(tenant="default")) == []
    choosing.cancel(context, HAIER, running.id)
    with context.database.read() as connection:
        assert jobs.get(connection, running.id).status.state == "cancelled"


def test_a_what_if_is_free_of_the_safety_rules_bounds(context, running):
    new = submitting.what_if(context, HAIER, running.id, {})
    assert new.spec.vertices == {VERTEX: VertexHints(unlock=True)}
