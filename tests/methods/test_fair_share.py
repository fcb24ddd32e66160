import asyncio
import random
from collections import Counter

import pytest

from reckon_methods.concurrency import cancel
from reckon_methods.fair_share import ByteBudget, FairLimiter, PreemptiveScheduler, current_request_id


async def run_ready_tasks():
    for _ in range(10):
        await asyncio.sleep(0)


def start_for_request(request_id, coroutine):
    token = current_request_id.set(request_id)
    try:
        return asyncio.ensure_future(coroutine)
    finally:
        current_request_id.reset(token)


class Calls:
    """Calls that hold a slot until they are cancelled."""

    def __init__(self, limiter):
        self.limiter = limiter
        self.tasks = []
        self.running = {}

    async def start_calls(self, request_id, count):
        self.tasks += [start_for_request(request_id, self._hold_slot(request_id)) for _ in range(count)]
        await run_ready_tasks()

    async def finish_calls(self, request_id, count):
        await cancel([task for task, owner in self.running.items() if owner == request_id][:count])
        await run_ready_tasks()

    def count_running(self):
        return Counter(self.running.values())

    async def _hold_slot(self, request_id):
        async with self.limiter.acquire():
            self.running[asyncio.current_task()] = request_id
            try:
                await asyncio.Event().wait()
            finally:
                del self.running[asyncio.current_task()]


@pytest.fixture
def create_calls(stack):
    def create(*arguments, **options):
        calls = Calls(FairLimiter(*arguments, **options))
        stack.push_async_callback(cancel, calls.tasks)
        return calls

    return create


@pytest.mark.parametrize(("capacity", "expected"), [(1, 1), (2, 1), (8, 7), (64, 56), (256, 224)])
async def test_lone_request_gets_all_but_the_reserve(create_calls, capacity, expected):
    calls = create_calls(capacity)
    await calls.start_calls("heavy", 300)
    assert calls.count_running() == {"heavy": expected}


@pytest.mark.parametrize(("heavy_count", "light_slots"), [(1, 8), (2, 8), (3, 5), (4, 3), (12, 1)])
async def test_new_request_starts_while_heavy_requests_hold_their_slots(create_calls, heavy_count, light_slots):
    calls = create_calls(256)
    for index in range(heavy_count):
        await calls.start_calls(f"heavy-{index}", 128)
    await calls.start_calls("light", light_slots)
    assert calls.count_running()["light"] == light_slots


async def test_work_outside_any_request_gets_every_slot(create_calls):
    calls = create_calls(64)
    await calls.start_calls("", 100)
    assert len(calls.running) == 64


async def test_shares_converge_as_calls_finish(create_calls):
    calls = create_calls(64)
    await calls.start_calls("first", 200)
    await calls.start_calls("second", 200)
    for _ in range(40):
        await calls.finish_calls("first", 1)
    running = calls.count_running()
    assert abs(running["first"] - running["second"]) <= 1
    assert running.total() >= 56


async def test_single_slot_alternates_between_requests(create_calls):
    calls, order = create_calls(1), []
    for request_id in "abc":
        await calls.start_calls(request_id, 3)
    for _ in range(9):
        order += calls.count_running()
        await calls.finish_calls(order[-1], 1)
    assert "".join(order) == "aabcabcbc"


@pytest.mark.parametrize("seed", range(5))
async def test_random_cancellations_neither_leak_nor_exceed_slots(create_calls, seed):
    generator, calls = random.Random(seed), create_calls(8)
    for _ in range(100):
        for task in generator.sample(calls.tasks, len(calls.tasks) // 4):
            task.cancel()
            if generator.random() < 0.2:
                await asyncio.sleep(0)
        await calls.start_calls(generator.choice("abcd"), generator.randint(1, 6))
        assert 0 < len(calls.running) <= 8
    await cancel(calls.tasks)
    for index in range(9):
        await calls.start_calls(str(index), 1)
    assert len(calls.running) == 8


class Jobs:
    """Jobs that run until `finished` is set."""

    def __init__(self):
        self.finished = asyncio.Event()
        self.start_counts = Counter()
        self.running_count = self.max_running_count = 0

    async def run_job(self, name):
        self.start_counts[name] += 1
        self.running_count += 1
        self.max_running_count = max(self.max_running_count, self.running_count)
        try:
            await self.finished.wait()
        finally:
            self.running_count -= 1
        return name


@pytest.mark.parametrize("request_count", [1, 20])
async def test_short_job_passes_long_jobs_which_all_finish_later(request_count):
    scheduler, jobs = PreemptiveScheduler(2, express_delay=0, min_trial=0.01, max_trial=3600), Jobs()
    long_jobs = [
        start_for_request(str(index % request_count), scheduler.run_job(lambda index=index: jobs.run_job(index)))
        for index in range(20)
    ]
    await run_ready_tasks()
    assert await start_for_request("light", scheduler.run_job(lambda: asyncio.sleep(0, "result"))) == "result"
    assert jobs.start_counts.total() <= 4
    jobs.finished.set()
    assert await asyncio.gather(*long_jobs) == list(range(20))
    assert jobs.max_running_count == 3
    assert max(jobs.start_counts.values()) == 2


async def test_trial_continues_without_restart_once_a_regular_slot_is_free():
    scheduler, jobs = PreemptiveScheduler(1, express_delay=0, min_trial=3600, max_trial=3600), Jobs()
    first, second, third = [
        start_for_request(name, scheduler.run_job(lambda name=name: jobs.run_job(name))) for name in "abc"
    ]
    await run_ready_tasks()
    assert jobs.start_counts == {"a": 1, "b": 1}
    await cancel([first])
    await run_ready_tasks()
    assert jobs.start_counts == {"a": 1, "b": 1, "c": 1}
    await cancel([third])
    assert jobs.running_count == 1
    jobs.finished.set()
    assert await second == "b"


async def test_byte_budget_bounds_concurrent_size_and_admits_oversized_calls():
    budget, sizes, totals = ByteBudget(10), [], []

    async def run_call(size):
        async with budget.reserve_bytes(size):
            sizes.append(size)
            totals.append(sum(sizes))
            await run_ready_tasks()
            sizes.remove(size)

    await asyncio.gather(*map(run_call, [4, 4, 4, 25, 1, 9]))
    assert totals[:2] == [4, 8]
    assert [total for total in totals if total > 10] == [25]
    assert len(totals) == 6
