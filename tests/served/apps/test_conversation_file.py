"""`digvideo ask --conversation`."""

import json

import pytest
from typer.testing import CliRunner

from digvideo.apps.cli.main import app
from digvideo.sdk.transport import Transport

TURN = {"question": "What is on the table?", "answer": "A cup of coffee.", "at_s": 82.0}


@pytest.fixture
def ask(server, demo, demo_file, tmp_path):
    def ask(earlier):
        (file := tmp_path / "talk.jsonl").write_text(earlier)
        command = [
            "ask",
            str(demo_file),
            "What colour is the saucer at 1:22?",
            "--option=Blue",
            "--option=Red",
        ]
        command += ["--frames=1", "--use=pictures", f"--server={server.address}", f"--conversation={file}"]
        return CliRunner().invoke(app, command).exception, file.read_text()

    return ask


def test_the_earlier_turns_go_to_the_server_and_the_new_one_is_added(ask, demo, monkeypatch):
    def watch(transport, model, inputs, *more):
        sent.update(inputs)
        return real(transport, model, inputs, *more)

    real, sent = Transport.messages, {}
    monkeypatch.setattr(Transport, "messages", watch)
    error, text = ask(json.dumps(TURN))
    assert (error, json.loads(sent["history"])) == (None, {"history": [TURN]})
    first, second = map(json.loads, text.splitlines())
    assert (first, second["video_id"], second["answer"]) == (TURN, demo.video_id, "Red")


@pytest.mark.parametrize(
    ("earlier", "message"),
    [(json.dumps(TURN | {"video_id": "0" * 32}), "about another video"), ("Dear Ann,\n", "line 1 of")],
)
def test_a_file_that_holds_something_else_is_left_alone(ask, earlier, message):
    error, text = ask(earlier)
    assert (message in str(error), text) == (True, earlier)
