"""The other services as one deployment, and a `Run` on them."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from reckon.errors import UnsupportedError
from reckon.requests import naming_the_prm
from reckon.v1 import navigator_pb2, sandbox_pb2
from reckon.v1.navigator_pb2_grpc import NavigatorServiceStub
from reckon.v1.prm_pb2_grpc import PrmServiceStub
from reckon.v1.sandbox_pb2_grpc import SandboxServiceStub
from reckon_methods.answers import Grader
from reckon_methods.generation import ModelInfo
from reckon_methods.meter import Meter
from reckon_methods.navigation.deployment import TrainedPolicy
from reckon_methods.navigation.loop import Move, State
from reckon_methods.options import Options
from reckon_methods.run import Run
from reckon_methods.scoring import JUDGE
from reckon_methods.steps import Step
from reckon_runtime.clients import RemoteExecutor, RemoteGenerator, RemoteScorer
from reckon_runtime.peers import Peers
from reckon_runtime.request_limits import DEFAULT_LIMITS, RequestLimits

# How long it is believed that a service is there or not.
_REMEMBER_SECONDS = 60


@dataclass(frozen=True)
class _RemotePolicy:
    peers: Peers
    name: str
    blocks: tuple[str, ...]
    reads_state = True

    async def choose(self, state: State, allowed: tuple[str, ...], position: int) -> Move:
        request = navigator_pb2.ChooseRequest(policy=self.name, state=state, allowed=allowed)
        response = await self.peers.unary("navigator", NavigatorServiceStub, "Choose", request)
        return Move(response.block, allowed, state, dict(response.values))


class RemoteDeployment:
    def __init__(self, peers: Peers, grader: Grader, limits: RequestLimits = DEFAULT_LIMITS) -> None:
        self.limits = limits
        self._peers = peers
        self._grader = grader
        self._known: dict[str, tuple[float, bool]] = {}
        self.generator = RemoteGenerator(peers)
        self.local_engine = peers.engine

    def run(self, model: ModelInfo, options: Options, listener: Callable[[Step], None] = lambda step: None) -> Run:
        executor, scorer = RemoteExecutor(self._peers), RemoteScorer(self._peers, options.prm, model.name)
        meter = Meter(options.max_tokens)
        run = Run(self.generator, executor, scorer, self, self._grader, model, options, meter, listener)
        return replace(run, max_samples=self.limits.max_samples)

    async def policy(self, name: str) -> TrainedPolicy:
        request = navigator_pb2.GetPolicyRequest(policy=name)
        found = await self._peers.unary("navigator", NavigatorServiceStub, "GetPolicy", request)
        chooser = _RemotePolicy(self._peers, found.policy, tuple(found.blocks))
        return TrainedPolicy(
            found.policy, found.strategy, found.fingerprint, tuple(found.features), dict(found.verifier), chooser
        )

    async def runs_code(self) -> bool:
        return await self._remembered("sandbox", self._ask_sandbox)

    async def has_prm(self) -> bool:
        return await self._remembered("prm", self._ask_prm)

    async def _remembered(self, name: str, ask: Callable[[], Awaitable[bool]]) -> bool:
        """A service that is down is a fault. Only one that the deployment lacks is done without."""
        if name not in self._known or self._known[name][0] < time.monotonic():
            try:
                answer = await ask()
            except UnsupportedError:
                answer = False
            self._known[name] = time.monotonic() + _REMEMBER_SECONDS, answer
        return self._known[name][1]

    async def _ask_sandbox(self) -> bool:
        await self._peers.unary("sandbox", SandboxServiceStub, "DescribeSandbox", sandbox_pb2.DescribeSandboxRequest())
        return True

    async def _ask_prm(self) -> bool:
        return bool((await self._peers.unary("prm", PrmServiceStub, "Score", naming_the_prm())).prm != JUDGE)
