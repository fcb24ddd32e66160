"""Serves other services' public calls on the reasoner's address."""

from collections.abc import Callable

from google.protobuf.message import Message

from reckon.v1 import planner_pb2, prm_pb2, sandbox_pb2, trainer_pb2
from reckon.v1.planner_pb2_grpc import PlannerServiceStub
from reckon.v1.prm_pb2_grpc import PrmServiceStub
from reckon.v1.sandbox_pb2_grpc import SandboxServiceStub
from reckon.v1.trainer_pb2_grpc import TrainerServiceStub
from reckon_runtime.admission import Admission
from reckon_runtime.peers import Peers
from reckon_runtime.service import Service
from reckon_runtime.settings import Settings

_FORWARDED = {
    "sandbox": (sandbox_pb2.DESCRIPTOR.services_by_name["SandboxService"], SandboxServiceStub),
    "prm": (prm_pb2.DESCRIPTOR.services_by_name["PrmService"], PrmServiceStub),
    "planner": (planner_pb2.DESCRIPTOR.services_by_name["PlannerService"], PlannerServiceStub),
    "trainer": (trainer_pb2.DESCRIPTOR.services_by_name["TrainerService"], TrainerServiceStub),
}


class _Forwarder:
    def __init__(self, peers: Peers, name: str) -> None:
        self._peers = peers
        self._name = name

    def __getattr__(self, method: str) -> Callable[[Message], object]:
        descriptor, stub_class = _FORWARDED[self._name]

        async def forward(request: Message) -> object:
            if method != "RollBack":
                return await self._peers.unary(self._name, stub_class, method, request)
            with self._peers.call(self._name, stub_class) as (stub, options):  # it must not be repeated
                return await getattr(stub, method)(request, **options)

        def forward_stream(request: Message) -> object:
            return self._peers.stream(self._name, stub_class, method, request)

        return forward_stream if descriptor.methods_by_name[method].server_streaming else forward


def forwarded_services(peers: Peers, settings: Settings) -> list[Service]:
    """A service that runs in this process answers on the address itself.

    The trainer gets this server's own token, so the caller's must be checked here. Each service has its own
    admission, so that calls which wait in its queue hold none of the reasoner's slots. They all pass on at once, since
    only the service can schedule them fairly.
    """
    return [
        Service(
            descriptor,
            _Forwarder(peers, name),
            Admission("reasoner", settings.max_concurrent + settings.max_queued, 0),
            frozenset(descriptor.methods_by_name if name == "trainer" else ()),
        )
        for name, (descriptor, _) in _FORWARDED.items()
        if name not in peers.local
    ]
