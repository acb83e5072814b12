"""Reading the cluster's sources that the settings name: at the start, and then by polling."""

from collections.abc import Callable

from haier.cluster import usage
from haier.cluster.host import local_inventory
from haier.cluster.inventory import Inventory
from haier.cluster.read import example_inventory, read_inventory
from haier.errors import HaierError, InputError
from haier.files import read_file
from haier.service import clusters, managers
from haier.service.context import Context, Duty
from haier.settings import Settings
from haier.store import clusters as stored
from haier.store.clusters import Source

_FROM_SETTINGS = {clusters.FILE, clusters.THIS_HOST, clusters.YARN, clusters.KUBERNETES}


def prepare(context: Context) -> None:
    """Called when an API process starts, before it takes requests."""
    polled = managers.configured(context.settings)
    name, address, inventory = _given(context.settings)
    with context.database.write("haier") as transaction:
        connection = transaction.connection
        for unused in _FROM_SETTINGS - {name, *polled}:
            stored.drop_source(connection, unused)
        source = Source(name, address, transaction.now, hosts=len(inventory.hosts))
        stored.put_source(connection, source, clusters.pack(inventory))
        for polled_name, manager in polled.items():
            clusters.expect(connection, polled_name, manager.address)
        clusters.rebuild(transaction)
        unseen = [s.name for s in stored.list_sources(connection).values() if s.seen is None]
    # A source with a last good view need not hold up the start.
    for polled_name in polled.keys() & unseen:
        _poll(context, polled_name)


def _given(settings: Settings) -> tuple[str, str, Inventory]:
    if settings.cluster:
        data = read_file(settings.cluster)
        try:
            return clusters.FILE, settings.cluster.name, usage.frozen(read_inventory(data))
        except InputError as error:
            raise InputError(f"{settings.cluster}: {error}") from error
    if settings.demo:
        return clusters.FILE, "the example cluster", example_inventory()
    inventory = local_inventory()
    return clusters.THIS_HOST, inventory.hosts[0].name, inventory


def readers(settings: Settings) -> dict[str, Callable[[], Inventory]]:
    """For each source in the settings, a way to read it once without storing anything."""
    polled: dict[str, Callable[[], Inventory]] = {
        name: manager.read for name, manager in managers.configured(settings).items()
    }
    if settings.cluster or settings.demo:
        return {clusters.FILE: lambda: _given(settings)[2]} | polled
    return polled or {clusters.THIS_HOST: local_inventory}


def _poll(context: Context, name: str) -> None:
    if manager := managers.configured(context.settings).get(name):
        try:
            inventory = manager.read()
        except HaierError as error:
            clusters.record_failure(context, name, manager.address, str(error))
        else:
            clusters.record(context, name, manager.address, inventory)


def poll_yarn(context: Context) -> None:
    _poll(context, clusters.YARN)


def poll_kubernetes(context: Context) -> None:
    _poll(context, clusters.KUBERNETES)


POLL_S = managers.PollSettings.load().cluster_poll_s
DUTIES = (Duty(poll_yarn, POLL_S), Duty(poll_kubernetes, POLL_S))
