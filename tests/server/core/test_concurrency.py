import asyncio

from digvideo_server.core.concurrency import IdleTimer, KeyedGate


def test_the_gate_bounds_videos_and_not_questions_and_starves_none():
    gate, inside, seen = KeyedGate(2), [], []

    async def score(video):
        async with gate.enter(video):
            inside.append(video)
            seen.append("".join(inside))
            await asyncio.sleep(0)
            inside.remove(video)

    async def score_all():
        await asyncio.gather(*map(score, "aabca"))

    asyncio.run(score_all())
    assert seen == ["a", "aa", "aab", "c", "ca"]


def test_an_idle_timer_never_fires_while_it_is_held():
    async def run():
        timer = IdleTimer(0.01, lambda: fired.append(True))
        with timer.held():
            pass
        with timer.held():
            with timer.held():
                pass
            await asyncio.sleep(0.05)
            assert fired == []
        await asyncio.sleep(0.05)

    fired = []
    asyncio.run(run())
    assert fired == [True]
