"""Scaffolds as users would write them, importable by commands and workers."""

import asyncio
import os
import random
from contextlib import suppress

from pitch2board import render


def turn(observation):
    return [
        {"role": "system", "content": "Play."},
        {"role": "user", "content": render(observation)},
    ]


class Plain:
    def start(self, context):
        self.context = context

    def act(self, observation):
        return self.context.llm(turn(observation)).choices[0].message.content


class Streaming(Plain):
    def act(self, observation):
        chunks = self.context.llm(turn(observation), stream=True)
        return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


class Chatty(Plain):
    """Keeps its whole conversation in memory, and a diary in its folder."""

    def start(self, context):
        self.context, self.messages = context, [{"role": "system", "content": context.briefing}]

    def act(self, observation):
        self.messages.append({"role": "user", "content": render(observation)})
        self.messages.append(self.context.llm(self.messages).choices[0].message)
        with (self.context.folder / "diary").open("a") as diary:
            print(observation.step, self.context.replaying, file=diary)
        return self.messages[-1].content


class Fickle(Plain):
    """Never sends the same request twice."""

    def act(self, observation):
        (self.context.folder / "history").write_text(str(len(self.context.history)))
        messages = [*turn(observation), {"role": "user", "content": os.urandom(8).hex()}]
        return self.context.llm(messages).choices[0].message.content


class Committee(Plain):
    """Makes three calls at once, two of them equal, which start in any order."""

    models = ("small",)

    async def act(self, observation):
        async def later(model, copies):
            await asyncio.sleep(random.random() / 1000)
            calls = (self.context.allm(turn(observation), model=model) for _ in range(copies))
            return await asyncio.gather(*calls)

        main, _ = await asyncio.gather(later(None, 2), later("small", 1))
        return main[1].choices[0].message.content


class Stubborn(Plain):
    def act(self, observation):
        with suppress(Exception):
            return super().act(observation)
        return {"action": "Continue"}


class Endless(Plain):
    max_calls = 3

    def act(self, observation):
        while observation.step == 1:
            with suppress(Exception):
                super().act(observation)
        return super().act(observation)
