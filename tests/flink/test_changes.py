import pytest

from haier.flink.changes import next_run
from tests.flink.shapes import COUNT, LOOKUP, SOURCE, graph

UNEVEN = {SOURCE: 1, LOOKUP: 4, COUNT: 2}


def test_flink_1_takes_any_plan_as_overrides():
    option = f"-Dpipeline.jobvertex-parallelism-overrides={SOURCE}:1,{LOOKUP}:4,{COUNT}:2"
    assert next_run(graph(), UNEVEN, "1.20.5")[0] == (option,)


def test_flink_2_takes_an_even_plan_as_the_default():
    assert next_run(graph(), UNEVEN | {COUNT: 4}, "2.3.0")[0] == ("-Dparallelism.default=4",)


@pytest.mark.parametrize(
    ("job", "planned", "version", "why"),
    [
        (graph(), UNEVEN, "2.0.0", "2.0 to 2.3 ignore"),
        (graph(), {SOURCE: 1, LOOKUP: 1, COUNT: 1}, "2.3.0", "2.0 to 2.3 ignore"),
        (graph(api="dataset"), UNEVEN, "1.20.5", "new vertex ids"),
    ],
)
def test_where_no_option_would_work_it_says_why(job, planned, version, why):
    options, advice = next_run(job, planned, version)
    assert not options
    assert why in advice
