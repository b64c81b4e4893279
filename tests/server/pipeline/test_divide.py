import asyncio

import pytest

from digvideo_server.models import classifier
from digvideo_server.models.vllm_chat import VllmChat
from digvideo_server.pipeline.divide import Divide


@pytest.mark.parametrize("has_llm", [False, True])
def test_only_an_unclear_question_goes_to_the_classifier_llm(models_with, infer, monkeypatch, has_llm):
    async def watched(model, *call, **options):
        called.append(model)
        return await infer(model, *call, **options)

    called, divide = [], Divide(models_with(watched, llm_settles_unclear=has_llm))
    assert asyncio.run(divide.classify("Summarise the video.", {})).query_type == "global"
    assert "lmm" not in called
    monkeypatch.setattr("digvideo_server.method.classify.clear_verdict", lambda *_: None)
    verdict = asyncio.run(divide.classify("Summarise the video.", {})).query_type
    assert called.count("lmm") == has_llm
    assert has_llm or verdict == "localized"


@pytest.mark.parametrize(("chances", "verdict"), [([0.3, 0.1], "global"), ([0.1, 0.3], "localized")])
def test_the_llms_yes_means_global(models_with, monkeypatch, chances, verdict):
    async def weigh(self, prompt, words):
        return [chances[word != "Yes"] for word in words]

    monkeypatch.setattr(VllmChat, "weigh", weigh)
    assert asyncio.run(classifier.in_one_pass(models_with().chat("lmm", ""), "Why?")) == verdict


@pytest.mark.parametrize("verdict", ["global", "localized"])
def test_the_papers_classifier_reasons_and_its_verdict_follows_from_that(models_with, monkeypatch, verdict):
    """A small model's own reasoning is noise, so once it has been written it is swapped for a clear one."""

    async def write(*call, real=VllmChat.write):
        written.append((await real(*call)).text)
        return f" The question is {verdict}.", False

    written = []
    monkeypatch.setattr(VllmChat, "write", write)
    monkeypatch.setattr(classifier, "_REASONING_TOKENS", 8)
    assert (
        asyncio.run(Divide(models_with()).classify("Summarise it.", {"method": "paper"})).query_type
        == verdict
    )
    assert [bool(text.strip()) for text in written] == [True]
