"""What goes to a server that is running. What a case does before it returns its call is not timed."""

import json
import uuid
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

import uvloop

import reckon_navigator
from bench.common import Server, command
from bench.wide.inputs import (
    ITEMS,
    LINES,
    MEGABYTES,
    ONCE,
    STEPS,
    TOKENS,
    Sizes,
    megabytes,
    plan_input,
    printing,
    question,
    steps,
)
from reckon import AsyncClient, Client
from reckon_methods.concurrency import gather
from reckon_runtime.task_library import SHIPPED, TABLE_FILE

Call = Callable[[], object]
Cases = dict[str, tuple[Sizes, Callable[[int], Call]]]

_POLICY = Path(reckon_navigator.__file__).parent / "policies" / "auto" / "0.json"
_TABLE = SHIPPED / "sum" / TABLE_FILE
_JOBS = (1, 100, 1_000)


def reasoning(client: Client, server: Server) -> Cases:
    def solve(strategy: str, size: int) -> Call:
        return partial(client.solve, question(size), strategy=strategy, attempt_tokens=2 * size + 500)

    def stream(size: int) -> Call:
        return lambda: list(client.stream(question(size), strategy="tools", attempt_tokens=2 * size + 500, drafts=True))

    async def together(count: int) -> None:
        async with AsyncClient(server.address) as crowd:
            await gather(crowd.solve(f"{number}. {question(20)}", strategy="cot") for number in range(count))

    def chat(size: int, **more: Any) -> Call:
        body = {"model": "reckon/cot", "messages": [{"role": "user", "content": question(size)}], **more}
        data = json.dumps(body | {"max_tokens": 2 * size}).encode()
        request = Request(f"{server.base_url}/chat/completions", data, {"Content-Type": "application/json"})
        return lambda: urlopen(request).read()

    def plan(task: str, size: int) -> Call:
        return partial(client.plan, task, plan_input(task, size), min_chance=0, max_calls=100_000)

    return {
        "SDK `solve` with `cot`, tokens": (TOKENS, partial(solve, "cot")),
        "SDK `solve` with `vote`, tokens a sample": (TOKENS, partial(solve, "vote")),
        "SDK `solve` with `navigate`, tokens a call": (TOKENS, partial(solve, "navigate")),
        "SDK `solve` with `tree`, tokens a call": (TOKENS, partial(solve, "tree")),
        "SDK `stream` with drafts, tokens": (TOKENS, stream),
        "`AsyncClient.solve`, requests at once": ((1, 100, 1_000), lambda size: lambda: uvloop.run(together(size))),
        "SDK `execute`, lines printed": (LINES, lambda size: partial(client.execute, printing(size))),
        "SDK `score`, steps": (STEPS, lambda size: partial(client.score, "What is the sum?", steps(size))),
        "SDK `plan` (by `stream_plan`) a sum, numbers": (ITEMS, partial(plan, "sum")),
        "SDK `plan` a sort, numbers": ((16, 32, 320), partial(plan, "sort")),
        "SDK `run_trial`, numbers": ((2, 6, 64), lambda size: partial(client.run_trial, "sum", "sum", size, 0)),
        "SDK `describe`": (ONCE, lambda _: client.describe),
        "SDK `describe_sandbox`": (ONCE, lambda _: client.describe_sandbox),
        "SDK `describe_task`": (ONCE, lambda _: partial(client.describe_task, "sum")),
        "HTTP, tokens": (TOKENS, chat),
        "HTTP streamed, tokens": (TOKENS, partial(chat, stream=True)),
        "HTTP, the list of models": (ONCE, lambda _: lambda: urlopen(f"{server.base_url}/models").read()),
    }


def training(client: Client, server: Server, artifacts: Path) -> Cases:
    """The server runs no jobs, so that they stay as they are."""
    table, policy = client.put_artifact(_TABLE), client.put_artifact(_POLICY)
    submit = partial(client.submit_job, "planner", table, {"task": "sum"})

    def get(size: int) -> Call:
        path = client.put_artifact(megabytes(size))
        return lambda: client.get_artifact(path, uuid.uuid4().hex)

    def put(size: int) -> Call:
        file = megabytes(size)
        return lambda: client.put_artifact(file, uuid.uuid4().hex)

    def listing(size: int) -> Call:
        (artifacts / f"many-{size}").mkdir(exist_ok=True)
        for number in range(size):
            (artifacts / f"many-{size}" / str(number)).touch()
        return partial(client.list_artifacts, f"many-{size}")

    def among(call: Call, size: int) -> Call:
        for _ in range(size - len(client.list_jobs(size))):
            submit()
        return call

    @cache
    def job_with_log(lines: int) -> str:
        job = submit().id
        (artifacts / "jobs" / job / "log.txt").write_text("".join(f"Step {line}\n" for line in range(lines)))
        return job

    def promoted(call: Call) -> Call:
        client.promote(policy, "tried")
        return call

    def cli(*words: object) -> Call:
        return partial(command, *words, "--server", server.address)

    return {
        "SDK `put_artifact`, MiB": (MEGABYTES, put),
        "SDK `get_artifact`, MiB": (MEGABYTES, get),
        "SDK `list_artifacts`, files": ((1, 1_000, 10_000), listing),
        "SDK `promote`": (ONCE, lambda _: partial(client.promote, policy, "tried")),
        "SDK `list_promotions`": (ONCE, lambda _: client.list_promotions),
        "SDK `roll_back`": (ONCE, lambda _: promoted(partial(client.roll_back, "tried"))),
        "`artifacts promote`": (ONCE, lambda _: cli("artifacts", "promote", policy, "--name", "tried")),
        "`artifacts rollback`": (ONCE, lambda _: promoted(cli("artifacts", "rollback", "tried"))),
        "SDK `submit_job`, jobs before it": (_JOBS, partial(among, submit)),
        "SDK `list_jobs`, of those": (_JOBS, lambda size: partial(client.list_jobs, size)),
        "`jobs list`, of those": (_JOBS, lambda size: cli("jobs", "list", "--limit", size)),
        "SDK `get_job`": (ONCE, lambda _: partial(client.get_job, job_with_log(1))),
        "SDK `watch_job`, lines logged": (
            LINES,
            lambda size: partial(list, client.watch_job(job_with_log(size), follow=False)),
        ),
        "`jobs logs`, lines": (LINES, lambda size: cli("jobs", "logs", job_with_log(size))),
        "SDK `cancel_job`": (ONCE, lambda _: partial(client.cancel_job, submit().id)),
        "SDK `resume_job`": (ONCE, lambda _: partial(client.resume_job, client.cancel_job(submit().id).id)),
        "`jobs cancel`": (ONCE, lambda _: cli("jobs", "cancel", submit().id)),
        "`jobs resume`": (ONCE, lambda _: cli("jobs", "resume", client.cancel_job(submit().id).id)),
    }
