"""A video whose every frame shows its own number and whose sound tells the time, for both Pythons."""

from fractions import Fraction

import av
import numpy as np

FPS = Fraction(30_000, 1001)
_BARS, _BAR = 12, 16
_PITCH, _RISE = 300, 12  # in Hz, and in Hz a second
_NO_CUTS = {  # which would make a keyframe of every other frame
    "libx264": {"sc_threshold": "0"},
    "libx265": {"x265-params": "scenecut=0:log-level=none"},
    "mpeg2video": {"sc_threshold": "1000000000"},
    "mpeg4": {"sc_threshold": "1000000000"},
}


def write_counted(path, seconds, codec="libx264", sound="aac", layout="stereo", fps=FPS, sound_from_s=0):
    rate = 48_000 if sound == "libopus" else 44_100
    with av.open(path, "w") as output:
        pictures = output.add_stream(codec, fps, options={"g": "50", "bf": "2"} | _NO_CUTS[codec])
        pictures.cctx.width, pictures.cctx.height = _BARS * _BAR, 64
        heard = sound and output.add_stream(sound, rate, layout=layout)
        for number in range(round(seconds * fps)):
            bars = 255 * (number >> np.arange(_BARS) & 1).repeat(_BAR).astype(np.uint8)
            frame = av.VideoFrame.from_ndarray(np.tile(bars, (64, 1)), "gray")
            frame.pts, frame.time_base = number, 1 / Fraction(fps)
            output.mux(pictures.encode(frame))
            if heard and number >= sound_from_s * fps:
                first, stop = (round(rate * edge / fps) for edge in (number, number + 1))
                wave = np.sin(_phase(np.arange(first, stop) / rate)).astype("f4") / 4
                samples = av.AudioFrame.from_ndarray(np.tile(wave, (heard.cctx.channels, 1)), "fltp", layout)
                samples.rate, samples.pts, samples.time_base = rate, first, Fraction(1, rate)
                output.mux(heard.encode(samples))
        output.mux([*pictures.encode(), *(heard.encode() if heard else [])])
    return path


def number_in(row):
    """From a row of grey pixels."""
    return sum(1 << bar for bar in range(_BARS) if row[bar * _BAR + _BAR // 2] > 128)


def frames_of(file):
    """Each one's time and number."""
    with av.open(file) as video:
        return [(one.time, number_in(one.to_ndarray(format="gray")[32])) for one in video.decode(video=0)]


def sound_of(file):
    """The times of the first channel's samples, and those."""
    with av.open(file) as video:
        frames = list(video.decode(audio=0))
    samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return frames[0].time + np.arange(len(samples)) / frames[0].rate, samples


def lag_and_noise(times_s, samples):
    """How late the sound is, and its worst departure from one unbroken tone, as a share of that."""
    step = 1000
    times_s, samples = (array[: len(array) // step * step] for array in (times_s, samples))
    beats = (samples * np.exp(-1j * _phase(times_s))).reshape(-1, step).mean(axis=1)
    turning, _ = np.polyfit(times_s[step // 2 :: step], np.unwrap(np.angle(beats)), 1)
    phase = _phase(times_s) + turning * times_s
    weights, *_ = np.linalg.lstsq(
        tones := np.stack([np.cos(phase), np.sin(phase)], axis=1), samples, rcond=None
    )
    return -turning / (2 * np.pi * _RISE), np.abs(samples - tones @ weights).max() / np.hypot(*weights)


def _phase(times_s):
    return 2 * np.pi * (_PITCH + _RISE / 2 * times_s) * times_s
