"""The ensemble's first step: is the question global or localized?"""

from typing import NamedTuple

from digvideo.wire.names import QueryType
from digvideo.wire.settings import Settings
from digvideo_server.method.clues import (
    asks_for_a_summary,
    asks_for_the_plot,
    asks_when,
    is_worded,
    names_a_time,
    read_clues,
)
from digvideo_server.models import classifier
from digvideo_server.models.example_questions import ExampleBank
from digvideo_server.models.served import Models
from digvideo_server.pipeline.methods import recipe_for


class Verdict(NamedTuple):
    query_type: QueryType
    worded: bool | None = False


class Divide:
    def __init__(self, models: Models) -> None:
        self._models, self._profile, self.examples = models, models.profile, ExampleBank(models)

    async def classify(self, question: str, settings: Settings) -> Verdict:
        kind, given = recipe_for(settings, self._profile).classifier, settings.get("query_type", "auto")
        clear, worded = await self.examples.judge(question) if kind == "examples" else (None, False)
        if given != "auto":
            return Verdict(given, worded)
        chat = self._models.chat(self._profile.classifier, question)
        match kind:
            case "global" | "localized":
                return Verdict(kind)
            case "reasoning":
                return Verdict(await classifier.by_reasoning(chat, question))
            case "examples" if asks_for_the_plot(question):
                return Verdict("global", None)
            case "examples" if _is_surely_localized(question):
                return Verdict("localized", worded)
            case "examples" if clear is None and self._profile.llm_settles_unclear:
                return Verdict(await classifier.in_one_pass(chat, question), worded)
            case "examples":
                return Verdict(clear or "localized", worded)


def _is_surely_localized(question: str) -> bool:
    is_particular = is_worded(question) or read_clues(question, (), 1).things
    return (
        names_a_time(question)
        or asks_when(question)
        or bool(is_particular and not asks_for_a_summary(question))
    )
