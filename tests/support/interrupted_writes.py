"""Kills a write, or gives it a full disk, at each point where it touches the disk and halfway through a file.

What was there before must still open, or else all that was to be written. Then the same write must succeed.
This forks, so it runs as a program, away from the threads that other tests leave.
"""

import asyncio
import errno
import hashlib
import itertools
import os
import resource
import shutil
import signal
import sys
from pathlib import Path

from tests.support.policies import policy_preferring
from tests.support.weights import stub_adapter

from reckon.v1 import trainer_pb2 as pb
from reckon_generation import cache
from reckon_generation.adapters import Adapter
from reckon_methods.evaluation.traces import Trace
from reckon_methods.generation import Chunk, ModelInfo, Usage
from reckon_methods.navigation.policy_file import PolicyFile
from reckon_methods.navigation.store import PolicyStore
from reckon_methods.promotions import Promotions
from reckon_methods.run_directory import RunDirectory
from reckon_trainer.artifacts.folder import ArtifactFolder
from reckon_trainer.artifacts.promotion import Promoter
from reckon_trainer.artifacts.uploads import Uploads
from reckon_trainer.jobs.store import JobStore, new_record
from reckon_trainer.thor.folder import STATE, State, get_checkpoint_path, load_state, remove_earlier_checkpoints

TRACE = Trace.model_validate_json((Path(__file__).parents[1] / "fixtures" / "trace-1.json").read_bytes())
CHANGES = {"open", "os.rename", "os.link", "os.mkdir", "os.remove", "os.rmdir", "os.truncate"}
PARTS = ("a", "b")


def content(version):
    return str(version).encode() * 1000


class Result:
    def write(self, root, version):
        RunDirectory(root).claim({})
        RunDirectory(root).save("cot/0", TRACE.model_copy(update={"line": version}))

    def read(self, root):
        RunDirectory(root).claim({})
        [trace] = RunDirectory(root).load_all("cot", Trace)
        return trace.line


class CachedSample:
    def write(self, root, version):
        cache._store(root / "sample.json.gz", [Chunk(content(version).decode(), Usage(calls=version))])

    def read(self, root):
        return cache._load(root / "sample.json.gz")[0].usage.calls


class Policy:
    def write(self, root, version):
        PolicyStore.under(root).publish("mine", policy_preferring().model_copy(update={"data": {"version": version}}))

    def read(self, root):
        store = PolicyStore.under(root)
        return PolicyFile.read(store.path("mine", store.history("mine")[-1].version), "").data["version"]


class Job:
    def write(self, root, version):
        store = JobStore(root, 9)
        store.move(store.add(new_record("request", "sft", "data", {})), "running", str(version))

    def read(self, root):
        [record] = JobStore(root, 9).all()
        return int(record.message)


class Upload:
    def write(self, root, version):
        uploads, data = Uploads(ArtifactFolder(root), root / "tasks", 9), content(version)
        files = [pb.ArtifactFile(path=name, size=len(data), sha256=hashlib.sha256(data).hexdigest()) for name in PARTS]
        if upload := uploads.start(pb.StartUploadRequest(path=str(version), files=files)):
            for number in range(len(files)):
                uploads.write(pb.WriteUploadRequest(upload=upload, file=number, data=data))
            uploads.finish(upload)

    def read(self, root):
        versions = [int(each.path) for each in ArtifactFolder(root).list("")]
        assert all((root / str(each) / name).read_bytes() == content(each) for each in versions for name in PARTS)
        return len(versions)


class Promotion:
    def write(self, root, version):
        stub_adapter(root / str(version), weights=content(version))
        asyncio.run(Promoter(ArtifactFolder(root), root / "tasks", self).promote(str(version), "", force=False))

    def read(self, root):
        version = Promotions(root / "adapters").served("default").version
        folder = Adapter.find(root, f"default@{version}", False).folder
        assert (folder / "adapter_model.safetensors").read_bytes() == content(version)
        return version

    async def describe(self, model, adapter):
        return ModelInfo("scripted", "vllm")

    async def generate(self, request):
        yield Chunk("", Usage())


class Checkpoint:
    def write(self, root, version):
        directory = RunDirectory(root)
        directory.claim({})
        with directory.write_directory(get_checkpoint_path(directory, version)) as draft:
            (draft / "weights").write_bytes(content(version))
            (draft / STATE).write_text(State(settings={}, step=version).model_dump_json())
        remove_earlier_checkpoints(directory, version)

    def read(self, root):
        step = load_state(RunDirectory(root), {}).step
        assert (get_checkpoint_path(RunDirectory(root), step) / "weights").read_bytes() == content(step)
        return step


class TrainedModel:
    def write(self, root, version):
        RunDirectory(root).claim({})
        with RunDirectory(root).write_directory(root / "model") as draft:
            for name in PARTS:
                (draft / name).write_bytes(content(version))
        if version == 1:
            (root / "model" / "notes.txt").write_text("The user's.")
        assert (root / "model" / "notes.txt").read_text() == "The user's."

    def read(self, root):
        folder = root / "model" if (root / "model").exists() else root / ".model.earlier"  # between two renames
        [whole] = {(folder / name).read_bytes() for name in PARTS}
        return int(whole[:1])


def interrupted(write, fault, point):
    """Whether the fault came before the write ended. Point 0 is within the first file of over 50 bytes."""
    if child := os.fork():
        return bool(os.waitpid(child, 0)[1])
    touches, struck = itertools.count(1), []

    def watch(event, arguments):
        if event in CHANGES and next(touches) == point:
            struck.append(event)
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    try:
        if not point:
            signal.signal(signal.SIGXFSZ, lambda *_: struck.append(fault))
            if fault == "kill":
                signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
        sys.addaudithook(watch)
        write()
    finally:
        os._exit(bool(struck))


def check(stored, fault, root):
    for point in itertools.count():
        root.mkdir()
        stored.write(root, 1)
        if not interrupted(lambda: stored.write(root, 2), fault, point) and point:
            break
        assert stored.read(root) in (1, 2)
        stored.write(root, 2)
        assert stored.read(root) == 2
        shutil.rmtree(root)
    assert point > 2
    assert stored.read(root) == 2


if __name__ == "__main__":
    for kind in (Result, CachedSample, Policy, Job, Upload, Promotion, Checkpoint, TrainedModel):
        check(kind(), sys.argv[1], Path(sys.argv[2], kind.__name__))
