"""Running the checks that an operator has set on hosts. No other address is ever contacted."""

import asyncio
import functools
import math
import os
import ssl
import threading
from concurrent.futures import Future
from urllib.parse import urlsplit

import httpx

from haier.admission import health
from haier.admission.spec import HealthCheck
from haier.admission.turn import Turn
from haier.service.admission import stored
from haier.service.admission.turns import act_if_needed
from haier.service.context import Context

_AT_ONCE = 200


class Probes:
    """Checks run beside each other and are counted as they end, so a slow one holds none up."""

    def __init__(self) -> None:
        self._started_at: dict[str, float] = {}
        self._running: dict[str, tuple[HealthCheck, Future[str | None]]] = {}
        self._room = asyncio.Semaphore(_AT_ONCE)

    def probe_hosts(self, context: Context) -> None:
        with context.database.read() as connection:
            hosts = stored.rules(connection).hosts
        checks = {host: spec.check for host, spec in hosts.items() if spec.check}
        self._record(context, checks)
        now = context.clock()
        self._started_at = {host: self._started_at.get(host, -math.inf) for host in checks}
        for host, check in checks.items():
            if host not in self._running and now - self._started_at[host] >= check.interval_s:
                probe = asyncio.run_coroutine_threadsafe(_probe(self._room, check), self._loop)
                self._running[host], self._started_at[host] = (check, probe), now

    def _record(self, context: Context, checks: dict[str, HealthCheck]) -> None:
        """The result of a check that has since been changed says nothing about the new one."""
        failures = {}
        for host, (check, probe) in list(self._running.items()):
            if check != checks.get(host):
                probe.cancel()
                del self._running[host], self._started_at[host]
            elif probe.done():
                del self._running[host]
                failures[host] = probe.result()

        def record(turn: Turn) -> None:
            for host, failure in failures.items():
                health.record_probe(turn, host, failure)

        if failures:
            act_if_needed(context, record)

    @functools.cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, name="probes", daemon=True).start()
        return loop


async def _probe(room: asyncio.Semaphore, check: HealthCheck) -> str | None:
    """Why the check failed, or None. Redirects are not followed and no body is read."""
    address = urlsplit(check.url)
    try:
        async with room, asyncio.timeout(check.timeout_s):
            if address.scheme == "tcp":
                _, writer = await asyncio.open_connection(address.hostname, address.port)
                writer.close()
                return None
            client = httpx.AsyncClient(verify=_trust(), trust_env=False, timeout=None)
            async with client, client.stream("GET", check.url) as response:
                return f"HTTP status {response.status_code}" if response.is_error else None
    except TimeoutError:
        return f"no answer within {check.timeout_s:g} s"
    except ConnectionError as error:
        return os.strerror(error.errno or 0)
    except (OSError, ValueError, httpx.HTTPError, httpx.InvalidURL) as error:
        return str(error) or type(error).__name__


@functools.cache
def _trust() -> ssl.SSLContext:
    return ssl.create_default_context()
