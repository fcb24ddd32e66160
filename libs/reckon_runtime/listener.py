"""One gRPC server on one address, with health and reflection."""

from collections.abc import Sequence

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from reckon.channel import MAX_MESSAGE_BYTES
from reckon.errors import UnavailableError
from reckon_runtime.auth import Gate
from reckon_runtime.handlers import handlers_for
from reckon_runtime.health import ReadinessServicer
from reckon_runtime.service import Service
from reckon_runtime.settings import Settings

_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.so_reuseport", 0),  # a second server on a port is an error, not a silent share of the calls
    # Admission bounds the queue, with a status that says so. gRPC's own limit would cancel calls first.
    ("grpc.server.max_pending_requests", 100_000),
    ("grpc.server.max_pending_requests_hard_limit", 100_000),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
)
# A client looks for new replicas when it connects again. Calls under way keep their connection.
_AGEING = (("grpc.max_connection_age_ms", 10_000),)


class Listener:
    """Binds at once, so that a port in use is reported before any model loads."""

    def __init__(self, address: str, gate: Gate, credentials: grpc.ServerCredentials | None = None) -> None:
        self._gate = gate
        self._server = grpc.aio.server(options=_OPTIONS if address.startswith("unix:") else _OPTIONS + _AGEING)
        self._health = ReadinessServicer([])
        try:
            if credentials:
                self.port = self._server.add_secure_port(address, credentials)
            else:
                self.port = self._server.add_insecure_port(address)
        except RuntimeError:
            causes = "the port is in use, or the host is not this machine"
            causes += ", or the TLS files are not a PEM certificate and its key" if credentials else ""
            raise UnavailableError(f"cannot listen on {address}: {causes}") from None

    async def start(self, services: Sequence[Service], longest_call: float, *, health_only: bool = False) -> None:
        """Serve `services` or, with `health_only`, only their health."""
        self._health = ReadinessServicer(services)
        services = [] if health_only else services
        handlers = [handlers_for(service, self._gate, longest_call, self.port) for service in services]
        self._server.add_generic_rpc_handlers(handlers)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [service.descriptor.full_name for service in services]
        reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)
        await self._server.start()

    async def drain(self, seconds: float) -> None:
        """Refuse new calls, and give those under way this long to finish."""
        await self._health.enter_graceful_shutdown()
        await self._server.stop(seconds)


def public_listener(settings: Settings) -> Listener:
    gate = Gate.for_listener(settings)
    credentials = None
    if settings.tls_cert and settings.tls_key:
        credentials = grpc.ssl_server_credentials(
            [(settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())],
            settings.tls_client_ca.read_bytes() if settings.tls_client_ca else None,
            require_client_auth=gate.mutual_tls,
        )
    return Listener(host_and_port(settings.host, settings.port), gate, credentials)


def health_listener(settings: Settings) -> Listener | None:
    """For Kubernetes' probes, which cannot speak TLS."""
    if settings.health_port is None:
        return None
    return Listener(host_and_port(settings.host, settings.health_port), Gate())


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
