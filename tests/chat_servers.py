"""Real OpenAI-style servers, on real weights. Each gives its address, and has a model called MODEL."""

import os
import subprocess
import urllib.error
from contextlib import contextmanager, suppress

import psutil

from programs import need
from serving import get, wait_until

MODEL, KEY = "smolvlm", "sk-0f5a1c9e7b3d4e68a2c4"
_TURN = '{{ if eq .Role "user" }}User{{ else }}Assistant{{ end }}: {{ .Content }}<end_of_utterance>\n'
_MODELFILE = f'''FROM ./decoder.gguf
FROM ./tower.gguf
TEMPLATE """<|im_start|>{{{{ range .Messages }}}}{_TURN}{{{{ end }}}}Assistant:"""
'''


@contextmanager
def ollama(export, folder, port):
    program = need("ollama")
    _convert(export, folder, in_halves=True)
    (folder / "Modelfile").write_text(_MODELFILE)
    own = {"HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    with _running([program, "serve"], own, folder, port, "/"):
        subprocess.run(
            [program, "create", MODEL], env=os.environ | own, cwd=folder, check=True, capture_output=True
        )
        yield f"http://127.0.0.1:{port}/v1"


@contextmanager
def llama_cpp(export, folder, port):
    """conda-forge's build has no AVX kernels, so it gets float32, for which it calls BLAS."""
    program = need("llama-server")
    _convert(export, folder, in_halves=False)
    options = "-m decoder.gguf --mmproj tower.gguf -c 4096 --flash-attn off -ctk f32 -ctv f32"
    with _running(
        [program, "--port", str(port), *options.split()], {"LLAMA_API_KEY": KEY}, folder, port, "/health"
    ):
        yield f"http://127.0.0.1:{port}/v1"


def _convert(*arguments, in_halves):
    from as_gguf import convert  # with PyTorch, which takes seconds

    convert(*arguments, in_halves)


@contextmanager
def _running(command, variables, folder, port, health):
    def is_ready():
        assert process.poll() is None, f"see {log.name}"
        with suppress(urllib.error.URLError):
            return get(port, health)

    with (
        (folder / "log").open("w") as log,
        psutil.Popen(command, env=os.environ | variables, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(is_ready)
            yield
        finally:
            for one in [*process.children(recursive=True), process]:
                one.kill()
