import asyncio

HANG_TIMEOUT_SECONDS = 600


async def until(condition):
    """The timeout only ends a hang, so it is far above what a busy machine needs."""
    async with asyncio.timeout(HANG_TIMEOUT_SECONDS):
        while not condition():  # noqa: ASYNC110 (the state belongs to another process or thread)
            await asyncio.sleep(0.01)
