"""A whole server whose chat model is another's."""

import json
from pathlib import Path

import psutil

from chat_servers import KEY, MODEL
from digvideo.sdk.runtime.launcher import Python, launched
from digvideo.wire.launch import Launch
from digvideo.wire.replies import Result
from serving import SAUCER, responses_of, strings


def test_two_variables_replace_every_chat_model_and_the_key_is_kept_nowhere(
    chat_url, server, server_python, demo
):
    variables = {"DIGVIDEO_LMM_URL": chat_url, "DIGVIDEO_LMM_MODEL": MODEL, "DIGVIDEO_LMM_API_KEY": KEY}
    python = Python(server_python.program, server_python.environment | variables)
    with launched(Launch(data_dir=server.data_dir, media=[server.media_dir]), python) as running:
        texts = {
            "video_id": demo.video_id,
            "question": SAUCER,
            "settings": json.dumps({"frames": 1, "reward": "clip"}),
        }
        (reply,) = responses_of(running.address, "dig", {name: strings(text) for name, text in texts.items()})
        result = Result.model_validate_json(reply["output"].item())
        assert ("red" in result.answer.lower(), 80 <= result.citations[0].start_s < 84) == (True, True)
        assert result.usage.prompt_tokens > 64 * result.usage.frames == 64

        processes = psutil.Process(running.process.pid).children(recursive=True)
        folder = Path(next(one for one in processes if one.name() == "tritonserver").cwd())
        weights = json.loads((folder / "models" / "digvideo.json").read_bytes())["profile"]["weights"]
        assert {"lmm", "reader"}.isdisjoint(
            [*weights, *(path.name for path in (folder / "models").iterdir())]
        )
        files = [running.log, *(folder / "models").rglob("*"), *server.data_dir.rglob("*.json")]
        assert not any(KEY.encode() in file.read_bytes() for file in files if file.is_file())
        assert KEY not in str([one.cmdline() for one in processes])
