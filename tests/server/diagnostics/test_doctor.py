import asyncio

import numpy as np

from digvideo import ServerError
from digvideo_server.diagnostics.doctor import check_models
from serving import strings


def test_the_doctor_fails_a_model_that_is_dead_or_wrong(models_with, infer, config):
    async def broken(model, *call, **options):
        if model in ("lmm", "reader"):
            raise ServerError("the engine died")
        if model in ("speech", "ocr"):  # they take calls only from the server's own models
            return {"output": strings('{"text": ""}')}
        output = await infer(model, *call, **options)
        return {"vector": output["vector"] * np.nan} if model == "dinov2" else output

    wrong = {"dinov2", "lmm", "ocr", "reader", "english_speech", "other_speech"}
    # The paper's encoder is slow, and has the same check as ours.
    weights = {name: one for name, one in config.profile.weights.items() if name != "dinov2_paper"}
    models = models_with(broken, weights=weights)
    checks = {check.name: check for check in asyncio.run(check_models(models)).checks}
    assert {name for name, check in checks.items() if not check.passed} == wrong
    assert checks["lmm"].detail == "the engine died"
