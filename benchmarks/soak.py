"""2,000 mixed requests from 8 clients, a fifth of them bad or cancelled: does anything leak?"""

import asyncio
import os
import random
import tempfile
import time
from collections import Counter
from contextlib import aclosing
from pathlib import Path

from digvideo import AsyncClient, DigvideoError, Token
from harness import fresh_server, write_one_second

ROUNDS, REQUESTS, CLIENTS = 8, 250, 8
QUESTIONS = ["Where is the cat?", "What colour is the saucer?", "Which flag is behind the astronaut?"]
SMALL = {"frames": 1, "shortlist": 2, "window": 0}


def mix(client, video, folder, chance):
    """Each kind of request, with its share in 50."""

    def question():
        return chance.choice(QUESTIONS)

    async def drain(events):
        return [event async for event in events]

    async def upload(content):
        path = folder / f"{chance.random()}.mp4"
        path.write_bytes(content + (16).to_bytes(4) + b"free" + os.urandom(8))
        try:
            await client.remove(await client.add(path))
        finally:
            path.unlink()

    async def leave_a_stream():
        async with aclosing(client.stream(video, "Describe it all.", method="uniform", frames=1)) as events:
            await anext(event async for event in events if isinstance(event, Token))
        raise TimeoutError

    slow, clip = {"method": "uniform", "frames": 1, "max_tokens": 2000}, (folder / "clip.mp4").read_bytes()
    return {
        lambda: client.select(video, question(), **SMALL): 10,
        lambda: client.ask(video, question(), ["Red", "Blue"], **SMALL): 8,
        lambda: drain(client.stream(video, question(), max_tokens=3, **SMALL)): 4,
        lambda: client.classify(question()): 8,
        lambda: drain(client.frames(video, [chance.uniform(0, 120)])): 4,
        client.list: 5,
        lambda: upload(clip): 1,
        lambda: client.ask("0" * 32, question()): 2,
        lambda: client.ask(video, question(), frames=999): 2,
        lambda: upload(os.urandom(300_000)): 1,
        lambda: client.ask(video, "Write a story.", timeout_s=chance.uniform(0.01, 0.4), **slow): 2,
        lambda: asyncio.wait_for(client.ask(video, "Write a story.", **slow), chance.uniform(0, 0.4)): 2,
        leave_a_stream: 1,
    }


async def run_round(address, video, folder, chance, outcomes):
    async def work(kinds):
        for _ in turns:
            try:
                await chance.choices(list(kinds), list(kinds.values()))[0]()
                outcomes["ok"] += 1
            except (DigvideoError, TimeoutError) as error:
                outcomes[type(error).__name__] += 1

    turns, clients = iter(range(REQUESTS)), [AsyncClient(address, retries=0) for _ in range(CLIENTS)]
    await asyncio.gather(*(work(mix(client, video, folder, chance)) for client in clients))
    await asyncio.gather(*(client.close() for client in clients))


def holdings(bench):
    processes = bench.processes()
    regions = {m.path for p in processes for m in p.memory_maps() if m.path.startswith("/dev/shm/")}
    shared_mb = sum(Path(region).stat().st_blocks for region in regions if Path(region).exists()) * 512 / 1e6
    threads, files = sum(p.num_threads() for p in processes), sum(p.num_fds() for p in processes)
    return f"{1000 * bench.resident_gb():10.0f}{shared_mb:12.0f}{threads:9}{files:7}{len(processes):11}"


if __name__ == "__main__":
    chance, outcomes = random.Random(0), Counter()
    with fresh_server() as bench, tempfile.TemporaryDirectory() as folder:
        write_one_second(Path(folder, "clip.mp4"))
        video = bench.client.add(bench.client.make_demo())
        print("requests  memory MB  /dev/shm MB  threads  files  processes")
        for done in range(1, ROUNDS + 1):
            asyncio.run(run_round(bench.address, video, Path(folder), chance, outcomes))
            time.sleep(2)
            print(f"{done * REQUESTS:8} {holdings(bench)}", flush=True)
    print(dict(outcomes))
