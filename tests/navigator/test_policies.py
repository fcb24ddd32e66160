import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from tests.support.policies import policy_preferring

from reckon.errors import InvalidRequestError, NotFoundError, UnsupportedError
from reckon.v1 import navigator_pb2
from reckon.v1.navigator_pb2_grpc import NavigatorServiceStub
from reckon_methods.errors import InputError
from reckon_methods.navigation.spaces import SPACES
from reckon_methods.navigation.store import check_new_name
from reckon_navigator.catalogue import Catalogue


async def first_block(client, policy):
    solution = await client.solve("?", strategy="navigate", policy=policy)
    return next(step.text for step in solution.steps if step.kind == "choice")


async def test_a_published_version_serves_at_once_and_older_ones_stay(deployed, store):
    client, _ = await deployed()
    with pytest.raises(NotFoundError, match="has auto, navigate"):
        await first_block(client, "mine")
    assert store.publish("mine", policy_preferring("reason")) == "mine@1"
    assert await first_block(client, "mine") == "reason"
    assert store.publish("mine", policy_preferring("debate")) == "mine@2"
    assert [await first_block(client, name) for name in ("mine", "mine@1")] == ["debate", "reason"]


async def test_publishing_under_a_strategy_s_name_replaces_its_default(deployed, store):
    client, _ = await deployed()
    shipped = await first_block(client, None)
    other = "debate" if shipped != "debate" else "reason"
    store.publish("navigate", policy_preferring(other))
    assert [await first_block(client, name) for name in (None, "navigate@0")] == [other, shipped]


def test_publishers_never_overwrite_each_other(store):
    policies = [policy_preferring(block) for block in SPACES["navigate"].blocks]
    with ThreadPoolExecutor() as threads:
        names = list(threads.map(lambda policy: store.publish("mine", policy), policies))
    assert [Catalogue(store).find(name).file for name in names] == policies
    assert store.publish("mine", Catalogue(store).find("mine").file) == "mine@5"


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (policy_preferring(strategy="auto"), "trained for auto, not for navigate"),
        (policy_preferring(features={"mood": (0, 1)}), "features that Reckon does not measure: mood"),
        (policy_preferring(blocks=("dream", "terminate")), "blocks that Reckon does not have: dream"),
        (policy_preferring(verifier={"luck": 1}), "signals that Reckon does not measure: luck"),
    ],
)
async def test_a_policy_that_does_not_fit_is_refused_before_any_call(deployed, store, policy, cause):
    store.publish("mine", policy)
    client, model = await deployed()
    with pytest.raises(InvalidRequestError, match=cause):
        await first_block(client, "mine")
    assert not model.calls


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:100], "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format_version": 2}), "from a later release"),
        (lambda text: json.dumps(json.loads(text) | {"blocks": ["terminate"]}), "does not fit its features and blocks"),
        (lambda text: text.replace("0.0]", "NaN]"), "finite"),
    ],
)
async def test_a_bad_file_is_refused_with_its_cause(deployed, store, damage, cause):
    store.publish("mine", policy_preferring())
    store.path("mine", 1).write_text(damage(store.path("mine", 1).read_text()))
    client, _ = await deployed()
    with pytest.raises(UnsupportedError, match=cause):
        await first_block(client, "mine")


@pytest.mark.parametrize("name", ["../mine", "/tmp/policy.json", "a/b", "..", "mine@", "reason+dream", "x" * 200])
async def test_a_request_cannot_name_a_path(deployed, name):
    client, _ = await deployed()
    with pytest.raises(InvalidRequestError, match=r"NAME@VERSION|unknown block"):
        await first_block(client, name)


@pytest.mark.parametrize("name", ["random", "high", "reason", "mine@2", "a+b", ""])
def test_a_name_with_another_meaning_cannot_be_published(name):
    with pytest.raises(InputError):
        check_new_name(name)


async def test_the_service_checks_a_state_against_its_policy(serve):
    state = dict.fromkeys(SPACES["navigate"].features, 2)
    async with grpc.aio.insecure_channel(await serve("navigator")) as channel:

        def choose(state, allowed):
            request = navigator_pb2.ChooseRequest(policy="navigate", state=state, allowed=allowed)
            return NavigatorServiceStub(channel).Choose(request)

        chosen = await choose(state, ["debate", "refine"])
        assert set(chosen.values) == {"debate", "refine"}
        assert chosen.block == max(chosen.values, key=chosen.values.get)
        for given, allowed, cause in [
            ({"near": 1}, ["reason"], "lacks features"),
            (state | {"near": float("nan")}, ["reason"], "finite"),
            (state, ["program"], "allow one or more"),
            (state, [], "allow one or more"),
        ]:
            with pytest.raises(grpc.aio.AioRpcError, match=cause):
                await choose(given, allowed)


def test_the_shipped_network_has_the_paper_s_size(store):
    layers = Catalogue(store).find("navigate").file.layers.values()
    assert sum(len(weights) * len(biases) + len(biases) for weights, biases in layers) == 2566
