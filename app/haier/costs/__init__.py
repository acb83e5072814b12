"""Observations in, estimates out: a job and a cluster become a planning problem."""

from haier.costs.build import build_problem, offloadable
from haier.costs.costed import CostedJob, plan_quality, spread_units
from haier.costs.hints import Hints, VertexHints
from haier.costs.knowledge import Knowledge
from haier.costs.runs import Run, VertexRun

__all__ = [
    "CostedJob",
    "Hints",
    "Knowledge",
    "Run",
    "VertexHints",
    "VertexRun",
    "build_problem",
    "offloadable",
    "plan_quality",
    "spread_units",
]
