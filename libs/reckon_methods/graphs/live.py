"""Runs a graph of operations on a model."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from reckon_methods.concurrency import gather
from reckon_methods.generation import Usage
from reckon_methods.graphs.asking import Asker, Reply
from reckon_methods.graphs.graph import BACKTRACK, Graph, Policy
from reckon_methods.graphs.layers import Layer, Node
from reckon_methods.graphs.operations import Code, FilteredOutputs, KeepBest, Prompt, Value, Values, get_dropped_items
from reckon_methods.graphs.thoughts import Backtracked, Ran, Thought
from reckon_methods.graphs.tries import Tries, winner

_AT_ONCE = 64


class LiveRun:
    def __init__(self, graph: Graph, asker: Asker, seed: int, report: Callable[[Ran | Backtracked], None]) -> None:
        self.graph = graph
        self.usage = Usage()
        self._asker = asker
        self._seed = seed
        self._report = report
        self._ids = itertools.count(1)
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._begun = 0  # calls
        self._dropped_by_layer = Counter[int]()

    @property
    def dropped_count(self) -> int:
        """How many items the checks dropped, in the layers that no backtrack has discarded."""
        return self._dropped_by_layer.total()

    async def play(self, policy: Policy, value: Value) -> Thought | None:
        """Let the policy build the graph, running each layer as it is appended. Gives the last thought."""
        graph = self.graph
        stack: list[tuple[Thought, ...]] = [(Thought(0, value, graph.shape.sizes[0], True),)]
        while not graph.over:
            action, depth = policy(graph), graph.depth
            if move := graph.take(action):
                thoughts = stack[-1]
                for index, layer in enumerate(move.layers, depth):
                    thoughts = await self._run_layer(index, layer, thoughts)
                stack.append(thoughts)
                graph.record(failed=not all(each.passed for each in thoughts), calls=self._begun - graph.calls)
            elif action == BACKTRACK:
                stack.pop()
                for index in range(graph.depth, depth):
                    del self._dropped_by_layer[index]
                self._report(Backtracked(graph.depth))
        return stack[-1][0] if graph.finished else None

    async def _run_layer(self, index: int, layer: Layer, thoughts: Sequence[Thought]) -> tuple[Thought, ...]:
        async def run(node: Node, ids: list[int]) -> tuple[Thought, ...]:
            started = time.monotonic()
            inputs = [thoughts[place] for place in node.inputs]
            kept = [max(inputs, key=lambda each: each.passed)] if isinstance(layer.operation, KeepBest) else inputs
            reply = await self._apply(layer, node, kept, ids[0])
            passed = not reply.fault and all(each.passed for each in kept)
            values = [None] * len(ids) if reply.outputs is None else reply.outputs
            made = tuple(Thought(*fields, passed) for fields in zip(ids, values, node.outputs, strict=True))
            used = tuple(each.id for each in inputs)
            seconds = time.monotonic() - started
            dropped = get_dropped_items(reply.outputs)
            self._dropped_by_layer[index] += len(dropped)
            self._report(Ran(index, layer.operation.name, used, made, reply.fault, reply.usage, seconds, dropped))
            return made

        # Ids, and the seeds that come from them, must not depend on which call ends first.
        made = await gather(run(node, [next(self._ids) for _ in node.outputs]) for node in layer.nodes)
        return layer.advance(thoughts, made)

    async def _apply(self, layer: Layer, node: Node, inputs: Sequence[Thought], key: int) -> Reply:
        """Results are combined without those that are missing, so that one bad part does not lose the rest."""
        values = [each.value for each in inputs if each.value is not None]
        if len(values) < min(len(inputs), len(node.outputs)):
            return Reply(None, "an input is missing")
        if not isinstance(layer.operation, Prompt):
            return Reply(layer.operation.run(values) if isinstance(layer.operation, Code) else values)
        reply = await self._ask(layer.operation, layer.tries, values, key)
        if layer.score and reply.outputs is not None and not reply.fault and not layer.score(values, reply.outputs):
            return replace(reply, fault="it scored bad against the true answer")
        return reply

    async def _ask(self, prompt: Prompt, tries: Tries, inputs: Values, key: int) -> Reply:
        if (outputs := prompt.shortcut(inputs)) is not None:
            return Reply(outputs)
        replies: list[Reply] = []
        passing: list[Values] = []
        async with self._turns:
            while not tries.settled(passing, len(replies)) and self._begun < self.graph.rules.limits.calls:
                self._begun += 1
                reply = await self._asker.ask(prompt, inputs, tries, len(replies), f"{self._seed}/{key}")
                self.usage += reply.usage
                replies.append(reply)
                if reply.outputs is not None and not reply.fault:
                    passing.append(reply.outputs)
        usage = sum((reply.usage for reply in replies), Usage())
        if passing:
            dropped = dict.fromkeys(item for outputs in passing for item in get_dropped_items(outputs))
            return Reply(FilteredOutputs(winner(passing), dropped), usage=usage)
        none = Reply(None, "the limit on calls was reached")
        return replace(max(replies, key=lambda reply: reply.outputs is not None, default=none), usage=usage)
