"""The navigator's gRPC face."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from reckon.errors import InvalidRequestError
from reckon.v1 import navigator_pb2 as pb
from reckon_methods.navigation.store import PolicyStore
from reckon_navigator.catalogue import Catalogue, Entry
from reckon_runtime.admission import Admission
from reckon_runtime.peers import Peers
from reckon_runtime.service import FAN_OUT, Service
from reckon_runtime.settings import Settings


class NavigatorServicer:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    async def GetPolicy(self, request: pb.GetPolicyRequest) -> pb.GetPolicyResponse:
        entry = self._catalogue.find(request.policy)
        return pb.GetPolicyResponse(
            policy=entry.name,
            strategy=entry.file.strategy,
            features=list(entry.file.features),
            blocks=entry.file.blocks,
            model=entry.file.model,
            fingerprint=entry.file.fingerprint,
            verifier=entry.file.verifier,
        )

    async def Choose(self, request: pb.ChooseRequest) -> pb.ChooseResponse:
        entry = self._catalogue.find(request.policy)
        _validate(request, entry)
        move = await entry.policy.choose(request.state, tuple(request.allowed))
        return pb.ChooseResponse(block=move.block, values=move.values)


def _validate(request: pb.ChooseRequest, entry: Entry) -> None:
    if missing := [name for name in entry.file.features if name not in request.state]:
        raise InvalidRequestError(f"the state lacks features that {entry.name} was trained on: {', '.join(missing)}")
    if not all(map(math.isfinite, request.state.values())):
        raise InvalidRequestError("each feature must be a finite number")
    if not request.allowed or not set(request.allowed) <= set(entry.file.blocks):
        raise InvalidRequestError(f"allow one or more of the blocks of {entry.name}: {', '.join(entry.file.blocks)}")


@asynccontextmanager
async def open_services(settings: Settings, peers: Peers) -> AsyncIterator[list[Service]]:
    servicer = NavigatorServicer(Catalogue(PolicyStore.under(settings.artifacts), settings.policy_file))
    admission = Admission("navigator", settings.max_concurrent, settings.max_queued * FAN_OUT)
    yield [Service(pb.DESCRIPTOR.services_by_name["NavigatorService"], servicer, admission)]
