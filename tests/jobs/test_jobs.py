"""The life of a job, as a real process with a stand-in for the training."""

import asyncio
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import psutil
import pytest
from tests.support.waiting import until
from tests.support.weights import stub_adapter

from reckon import AsyncClient, Client
from reckon.errors import InvalidRequestError, NotFoundError, OverloadedError, PermissionDeniedError
from reckon.v1 import trainer_pb2
from reckon_cli.remote_training import Ticket
from reckon_cli.trainer_client import follow
from reckon_methods.promotions import Promotions
from reckon_trainer.jobs.store import Record

pytestmark = pytest.mark.usefixtures("stand_in")
FIXTURES = Path(__file__).parents[1] / "fixtures"


def alive(run):
    try:
        return any(
            psutil.Process(pid).status() != psutil.STATUS_ZOMBIE for pid in run["pids"] if psutil.pid_exists(pid)
        )
    except psutil.NoSuchProcess:
        return alive(run)


async def test_a_job_is_watched_to_its_result(client, folder):
    job = await client.submit_job("sft", "data.csv", {"epochs": 2, "limit": None})
    log, progress = "", set()
    async for update in client.watch_job(job.id):
        log += update.log
        progress.add((update.job.step, update.job.steps))
        if "working" in update.log:
            folder.end(job, said="é" * 100_000 + "\n" + "é" * 100_000)
    assert log == f"Attempt 1\nworking in {job.out}\n" + ("é" * 100_000 + "\n") * 2
    assert (3, 10) in progress
    assert (update.job.state, update.job.result) == ("succeeded", {"state": "succeeded", "out": job.out})
    [run] = folder.runs(job)
    assert run["argv"][:3] == ["train", "sft", str(folder.root / "data.csv")]
    assert tomllib.loads(Path(run["argv"][3].removeprefix("--config=")).read_text()) == {"epochs": 2}
    await until(lambda: not alive(run))
    with pytest.raises(InvalidRequestError, match="has succeeded"):
        await client.resume_job(job.id)
    assert (await client.cancel_job(job.id)).state == "succeeded"

    def blocking():
        with Client(client._address) as other:
            return "".join(each.log for each in other.watch_job(job.id)), [each.id for each in other.list_jobs()]

    assert await asyncio.to_thread(blocking) == (log, [job.id])


async def test_one_request_id_makes_one_job_even_on_two_trainers(client, folder, reaches):
    async with folder.trainer() as second:
        jobs = await asyncio.gather(*(c.submit_job("sft", "data.csv", request_id="a") for c in [client, second] * 4))
        assert {job.id for job in jobs} == {job.id for job in await second.list_jobs()} == {jobs[0].id}
        with pytest.raises(InvalidRequestError, match="request id was used"):
            await second.submit_job("sft", "data.csv", {"seed": 1}, request_id="a")
        folder.end(jobs[0])
        await reaches(second, jobs[0], "succeeded")
        assert (await second.submit_job("sft", "data.csv", request_id="a")).state == "succeeded"
        assert len(folder.runs(jobs[0])) == 1


async def test_jobs_wait_their_turn_and_can_be_cancelled_and_resumed(folder, reaches):
    async with folder.trainer(max_queued=2) as client:
        first = await client.submit_job("sft", "data.csv")
        await until(lambda: folder.runs(first))
        second, third = [await client.submit_job("sft", "data.csv") for _ in range(2)]
        with pytest.raises(OverloadedError, match="queue of jobs"):
            await client.submit_job("sft", "data.csv")
        assert (await client.cancel_job(third.id)).state == "cancelled"
        assert (await client.get_job(second.id)).state == "queued"
        await client.cancel_job(first.id)
        await reaches(client, first, "cancelled")
        await until(lambda: not alive(folder.runs(first)[0]) and folder.runs(second))
        assert (await client.resume_job(first.id)).state == "queued"
        for job in (second, first):
            folder.end(job)
            await reaches(client, job, "succeeded")
        assert [job.attempt for job in await client.list_jobs()] == [0, 1, 2]


async def test_a_failure_says_why(client, folder, reaches):
    job = await client.submit_job("sft", "data.csv")
    folder.end(job, 1, f"reckon: {folder.root}/data.csv has gone")
    assert (await reaches(client, job, "failed")).message == "data.csv has gone"
    await client.resume_job(job.id)
    await until(lambda: len(folder.runs(job)) == 2)
    psutil.Process(folder.runs(job)[1]["pids"][0]).kill()
    assert "signal 9" in (await reaches(client, job, "failed")).message


async def test_a_restart_loses_no_job_and_no_follower(folder, reaches):
    log = []
    async with folder.trainer() as client:
        running, waiting = [await client.submit_job("sft", "data.csv") for _ in range(2)]
        follower = AsyncClient(client._address)
        following = asyncio.ensure_future(follow(follower, running.id, log.append))
        await until(lambda: "working" in "".join(log))
    await until(lambda: not alive(folder.runs(running)[0]))
    async with follower, folder.trainer(port=int(client._address.rpartition(":")[2])) as client:
        for job in (running, waiting):
            folder.end(job)
            await reaches(client, job, "succeeded")
        assert (await following).state == "succeeded"
    assert [len(folder.runs(job)) for job in (running, waiting)] == [2, 1]
    assert "".join(log).count("working") == 2


async def test_a_trainer_that_is_killed_takes_its_processes_along_and_the_next_goes_on(folder, reaches):
    serve = "import os, sys; sys.path.remove(os.environ['PYTHONPATH']); from reckon_cli.main import main; main()"
    (settings := folder.root.with_name("settings.toml")).write_text(f"artifacts = '{folder.root}'\nport = 0")
    command = sys.executable, "-c", serve, "serve", "trainer", "--settings", settings
    server = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        async with AsyncClient((await server.stdout.readline()).split()[-1].decode()) as client:
            job = await client.submit_job("rl", "data.csv")
        await until(lambda: folder.runs(job))
        assert not any("libtorch" in each.path for each in psutil.Process(server.pid).memory_maps())
    finally:
        server.kill()
        await server.wait()
    async with folder.trainer() as client:
        await until(lambda: len(folder.runs(job)) == 2 and not alive(folder.runs(job)[0]))
        folder.end(job)
        await reaches(client, job, "succeeded")


async def test_a_job_gets_the_services_that_it_calls_and_no_caller_s_token(folder, scripted, monkeypatch):
    model = await scripted()
    monkeypatch.setenv("RECKON_ADMIN_TOKEN", "admin")
    monkeypatch.setenv("RECKON_SERVER", "localhost:1")
    settings = {"token": "user", "admin_token": "admin", "base_url": model.url, "api_key": "key", "max_jobs": 3}
    async with folder.trainer("generation", sandbox_address="localhost:2", sandbox_token="box", **settings) as client:
        jobs = [await client.submit_job(kind, "data.csv") for kind in ("tirgen", "rl", "sft")]
        await until(lambda: all(map(folder.runs, jobs)))
    tirgen, rl, sft = (
        {name[7:]: value for name, value in folder.runs(job)[0]["env"].items() if name.startswith("RECKON_")}
        for job in jobs
    )
    assert sft == {"ARTIFACTS": str(folder.root)}
    assert rl == sft | {"SANDBOX_ADDRESS": "localhost:2", "SANDBOX_TOKEN": "box"}
    assert tirgen.pop("GENERATION_ADDRESS").startswith("unix:")
    assert tirgen == rl | {"BASE_URL": model.url, "API_KEY": "key"}


async def test_bad_jobs_are_refused_at_the_door(client, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "outside").mkdir()
    (folder.root / "link").symlink_to(tmp_path / "outside")
    (folder.root / "bare.csv").write_text("question,answer\n1 + 1?,2\n")
    stub_adapter(folder.root / "stray", base=str(tmp_path / "outside"))
    for kind, data, config, cause in [
        ("os.system", "data.csv", {}, "unknown kind"),
        ("sft", "missing.csv", {}, "no artifact at missing.csv"),
        ("sft", "../artifacts/data.csv", {}, "no artifact's path"),
        ("sft", str(folder.root / "data.csv"), {}, "no artifact's path"),
        ("sft", "hf:openai/gsm8k", {}, "no artifact at"),
        ("sft", "bare.csv", {}, "^bare.csv, line 2: the cold start needs a solution"),
        ("sft", "data.csv", {"epochs": -1}, "bad setting epochs"),
        ("sft", "data.csv", {"epochs": float("nan")}, "finite"),
        ("sft", "data.csv", {"image": "x"}, "image"),
        ("sft", "data.csv", {"model": str(tmp_path)}, "no artifact's path"),
        ("sft", "data.csv", {"model": "outside"}, "no artifact at"),
        ("sft", "data.csv", {"model": "link"}, "link"),
        ("tirgen", "data.csv", {"refiner": "http://localhost/v1"}, "no artifact's path"),
        ("rl", "data.csv", {"start": "data.csv"}, "no LoRA adapter"),
        ("rl", "data.csv", {"start": "stray"}, "no artifact's path"),
        ("rl", "data.csv", {"nodes": 2}, "nodes must be 1"),
        ("navigator", "data.csv", {"exclude": "data.csv"}, "every question"),
        ("navigator", "data.csv", {"answer_column": "gold"}, "no column 'gold'"),
        ("navigator", "data.csv", {"base_url": "http://localhost"}, "base_url"),
        ("navigator", "stray", {}, "no run.json"),
        ("planner", "data.csv", {"task": "sum"}, "not JSON"),
        ("planner", "data.csv", {"task": "unheard"}, "no task is named"),
        ("planner", "data.csv", {"task": "../task.toml"}, "no artifact's path"),
    ]:
        with pytest.raises(InvalidRequestError, match=cause):
            await client.submit_job(kind, data, config)
    assert await client.list_jobs() == []
    with pytest.raises(NotFoundError):
        await client.get_job("../stray")


async def test_a_damaged_record_stops_no_other_job(client, folder, reaches):
    (damaged := folder.root / "jobs" / ("0" * 12)).mkdir(parents=True)
    (damaged / "job.json").write_text("{")
    job = await client.submit_job("sft", "data.csv")
    folder.end(job)
    await reaches(client, job, "succeeded")


@pytest.mark.parametrize("forwarded", [False, True])
async def test_every_call_takes_the_admin_token(folder, serve, forwarded):
    tokens = {"token": "user", "admin_token": "admin"}
    if forwarded:
        inner = await serve("trainer", artifacts=folder.root, token="unused", admin_token="inner")
        address = await serve("reasoner", trainer_address=inner, trainer_token="inner", **tokens)
    else:
        address = await serve("trainer", artifacts=folder.root, **tokens)
    async with AsyncClient(address, token="user") as user, AsyncClient(address, token="admin") as admin:
        for method in trainer_pb2.DESCRIPTOR.services_by_name["TrainerService"].methods_by_name:
            with pytest.raises(PermissionDeniedError):
                await user._run(step for step in [(method, getattr(trainer_pb2, f"{method}Request")())])
        assert [each.path for each in await admin.list_artifacts()] == ["data.csv"]


def test_stored_formats_open(tmp_path):
    for name, kind in (("job", Record), ("remote-job", Ticket)):
        text = (FIXTURES / f"{name}-1.json").read_text()
        assert kind.model_validate_json(text).model_dump(exclude_unset=True) == json.loads(text)
    (tmp_path / "default@promoted.json").write_bytes((FIXTURES / "promotions-1.json").read_bytes())
    assert Promotions(tmp_path).folder_of("default") == tmp_path / "default@2"
