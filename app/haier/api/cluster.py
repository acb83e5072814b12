"""`/v1/cluster` and `/v1/sites`."""

from flask.typing import ResponseReturnValue

from haier.api import request
from haier.api.collection import Collection
from haier.service import cluster_report
from haier.service.sites import SiteKind

sites = Collection(SiteKind())


def get_cluster() -> ResponseReturnValue:
    return cluster_report.describe(request.context(), confined=request.caller().tenant is not None)
