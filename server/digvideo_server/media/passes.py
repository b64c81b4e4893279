"""One pass of the decoder, from a keyframe, decoding as few unwanted frames as the codec allows."""

from collections.abc import Generator, Iterator
from itertools import chain, islice

import av
import numpy as np

from digvideo_server.media.container import Feed, Packet, off_the_card
from digvideo_server.media.runs import Run

# In these codecs nothing depends on a "non-reference" frame. In HEVC and VVC a higher temporal layer may.
_MAY_SKIP = {"h264", "mpeg2video", "mpeg4"}


class Pass:
    def __init__(self, feed: Feed, packets: Iterator[Packet], run: Run) -> None:
        self.feed, self.reached_s = feed, -np.inf
        self.damaged_s: list[float] = []  # met by the latest call
        self._wanted_s: set[float] = set()
        self._frames = self._timed_frames(packets, run)
        self._showing: av.VideoFrame | None = None
        self._next: tuple[float, av.VideoFrame | None] = -np.inf, None

    def on_screen(self, wanted_s: list[float]) -> Iterator[av.VideoFrame]:
        """The latest frame at each time. Where a packet gives none, a player too keeps the one before.

        In a long GOP it may be called again, for times from `reached_s` on.
        """
        self._wanted_s, self.reached_s, self.damaged_s = set(wanted_s), wanted_s[-1], []
        for time_s in wanted_s:
            while self._next[0] <= time_s:
                self._showing, self._next = self._next[1], next(self._frames, (np.inf, None))
            if self._showing is None:
                self.damaged_s.append(time_s)
            yield off_the_card(self._showing or av.VideoFrame.from_ndarray(np.zeros((2, 2, 3), np.uint8)))

    def end(self) -> None:
        """Now, since its frames may be on a GPU, whose memory the cycle collector does not count."""
        self._frames.close()
        self._showing, self._next = None, (np.inf, None)

    def _timed_frames(self, packets: Iterator[Packet], run: Run) -> Generator[tuple[float, av.VideoFrame]]:
        feed, codec, count, slot = self.feed, self.feed.codec, len(run.packets_s), -1
        may_skip = run.has_pts and codec.name in _MAY_SKIP
        codec.flush_buffers()
        for number, packet in enumerate(chain(islice(packets, count if run.has_pts else None), [None])):
            packet_s = run.packets_s.item(min(number, count - 1))
            if packet is not None:
                packet.pts = number  # it comes back on the frame, whose time the timeline then gives
                for_later = run.long_gop is not None and packet_s > self.reached_s
                skip = may_skip and packet_s not in self._wanted_s and not for_later
                codec.skip_frame = "NONREF" if skip else "DEFAULT"
            faults, frames = feed.faults(), feed.decode(packet)
            if feed.faults() > faults:
                self.damaged_s.append(packet_s)
            for frame in frames:
                if run.has_pts:
                    slot = number if frame.pts is None else frame.pts
                else:  # a frame takes the slot at which the decoder's fixed delay lets it out
                    slot = max(slot + 1, number - codec.reorder_depth)
                if slot >= count:
                    return
                yield run.packets_s.item(slot), frame
