import asyncio

from digvideo_server.diagnostics import decoding
from digvideo_server.media.cards import Decoder
from digvideo_server.media.file import VideoFile


def test_the_doctor_fails_a_gpu_that_falls_back_on_software():
    passed, detail = asyncio.run(decoding.on_gpu(99))
    assert not passed
    assert detail.startswith("H.264 is decoded in software, because the GPU declined")


def test_the_doctor_fails_a_decoder_whose_pictures_are_wrong(monkeypatch):
    async def with_red_for_blue(file, times_s, framing, gpu, real=VideoFile.samples):
        samples, _ = await real(file, times_s, framing, None)
        wrong = [one._replace(pixels=one.pixels[..., ::-1]) for one in samples]
        return wrong if gpu == broken else samples, {Decoder("hardware", "NVDEC"): len(samples)}

    async def verdicts():
        return [(await decoding.in_software())[0], (await decoding.on_gpu(0))[0]]

    monkeypatch.setattr(VideoFile, "samples", with_red_for_blue)
    for broken, wanted in {1: [True, True], 0: [True, False], None: [False, False]}.items():  # noqa: B007
        assert asyncio.run(verdicts()) == wanted
