from types import SimpleNamespace

import pytest

from reckon_runtime import cores


@pytest.fixture
def machine(monkeypatch):
    """Eight cores on a made-up clock. `work` gives the threads after a second in which that many were not others'."""
    now = SimpleNamespace(clock=0.0, free=0.0, threads=8)
    monkeypatch.setattr(cores, "time", SimpleNamespace(monotonic=lambda: now.clock))
    monkeypatch.setattr(cores, "_ours_or_idle", lambda: now.free)
    threads = {"get_num_threads": lambda: now.threads, "set_num_threads": lambda count: setattr(now, "threads", count)}
    monkeypatch.setattr(cores, "torch", SimpleNamespace(**threads))
    fitter = cores.Cores()

    def work(free):
        with fitter.fitted():
            now.clock, now.free = now.clock + 1, now.free + free
        now.clock += 100  # a pause says nothing of the cores
        return now.threads

    return work


def test_threads_follow_the_free_cores_from_one_to_torch_s_own_number(machine):
    assert [machine(free) for free in (8, 7.8, 6.9, 0.2, 3, 16)] == [8, 8, 7, 1, 3, 8]


def test_every_core_is_tried_again_now_and_then(machine):
    assert [machine(2) for _ in range(14)] == [2] * 11 + [8, 2, 2]
