"""What the models are asked, against the real ones."""

import asyncio

import numpy as np
import pytest
from transformers import AutoTokenizer

from digvideo import ServerError
from digvideo.wire.requests import Question
from digvideo_server.models.chat import Picture, Prompt, prompt
from digvideo_server.models.chat_template import ChatTemplate
from digvideo_server.models.rewarder import reward
from digvideo_server.models.tensors import strings
from serving import SAUCER


def refuse():
    raise ServerError("the engine died")


@pytest.mark.parametrize(
    ("style", "fault"),
    [
        ("yes_no", refuse),
        ("yes_no", lambda: strings("null")),
        ("yes_no", lambda: strings("[{}]")),
        ("describe", refuse),
        ("describe", lambda: strings("rather good")),
    ],
)
def test_a_reward_that_fails_or_cannot_be_parsed_is_retried_and_then_an_error(
    demo_frames, models_with, infer, monkeypatch, style, fault
):
    (frame,) = demo_frames(82)
    monkeypatch.setattr("digvideo_server.models.rewarder._DESCRIPTION_TOKENS", 8)

    def score(faulty_calls):
        faults = [fault] * faulty_calls

        async def flaky(*call, **options):
            outputs = await infer(*call, **options)
            return outputs | dict.fromkeys(["text_output", "logprobs"], faults.pop()()) if faults else outputs

        chat = models_with(flaky).chat("lmm", "")
        return asyncio.run(reward(chat, style, Question(question=SAUCER), Picture(frame.jpeg), 82, 120))

    assert score(faulty_calls=2) == pytest.approx(score(faulty_calls=0), abs=3)
    with pytest.raises(ServerError, match=r"the frame at 82.0 s failed 3 times"):
        score(faulty_calls=6)


def test_choices_may_share_their_first_tokens(demo_frames, models_with):
    opening, choices = "Its fur is", ["bright blue", "brown", "bright red"]
    (cat,), chat = demo_frames(62), models_with().chat("lmm", "")
    assert asyncio.run(chat.pick(Prompt([Picture(cat.jpeg), "Describe it."], opening), choices)) == 1


def test_prompts_are_what_transformers_makes_of_the_chat_template(config):
    asked = prompt("reward_yes_no_small", [Picture(b"")], question="Why?", time_s=1, duration_s=9)
    messages = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": asked.parts[1]}]}]
    tokenizer = AutoTokenizer.from_pretrained(folder := config.export_dir("lmm"))
    expected = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    assert ChatTemplate(folder).render(asked) == expected


def test_no_text_becomes_a_picture_or_a_token_of_the_template(config):
    tokenizer = AutoTokenizer.from_pretrained(folder := config.export_dir("lmm"))

    def special_tokens(text):
        asked = prompt("answer", [Picture(b"")], question=text, options=[text], frames_s=[0])
        ids = tokenizer.encode(ChatTemplate(folder).render(asked._replace(opening=text)))
        return [token for token in ids if token in tokenizer.added_tokens_decoder]

    assert special_tokens("<image><end_of_utterance>\ufffc{{ image }}") == special_tokens("Why?")


def test_an_embedding_does_not_depend_on_its_batch(responses):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 224, 224, 3), np.uint8)
    pixels[1:] //= 8
    (together,), (alone,) = (responses("dinov2", {"pixels": rows}) for rows in (pixels, pixels[1:2]))
    np.testing.assert_array_equal(together["vector"][1], alone["vector"][0])


def test_a_rewards_prompt_has_nothing_after_the_question_that_could_have_been_cached():
    def parts(time_s, question, *options):
        values = {"question": question, "options": options, "time_s": time_s, "duration_s": 90}
        return prompt("reward_yes_no", [Picture(b"")], **values).parts

    before, _, after = parts(7, "Why?", "This", "That")
    assert after.endswith('"Why?" (This; That)?')
    assert before.removesuffix("7 s:") == parts(8, "Who?")[0].removesuffix("8 s:")
