import io

import pytest
from PIL import Image, ImageDraw

from digvideo_server.method.screens import lines_of
from digvideo_server.models.local.ocr import Ocr

pytestmark = pytest.mark.slow


def screen(*rows, large=""):
    draw = ImageDraw.Draw(page := Image.new("RGB", (640, 480), "white"))
    for number, row in enumerate(rows):
        draw.text((20, 10 + 28 * number), row, "black", font_size=20)
    draw.text((20, 220), large, "black", font_size=200)
    page.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def test_a_screen_that_is_read_where_it_changed_gives_what_it_gives_whole():
    def texts(*screens):
        lines = lines_of((n, n + 1, one.read, one.unchanged) for n, one in enumerate(screens))
        return [line.text for line in lines if line.end_s == len(screens)]

    ocr, first = Ocr(), ("Agenda", "Budget for spring", "New offices", "Hiring")
    start = ocr.read(before := screen(*first, large="CAR"), None)
    for after, new in [
        (screen(*first, "Questions", large="CAR"), ["Questions"]),
        (screen("Agenda", "", *first[2:], large="CAR"), []),
        (screen(*first, large="CAR."), ["CAR."]),  # only its foot changes
        (screen(*first, *[""] * 4, " " * 125 + "Draft", large="CAR"), ["Draft"]),  # just above its top
    ]:
        changes = ocr.read(after, before)
        assert [box.text for box in changes.read] == new
        assert texts(start, changes) == texts(ocr.read(after, None))
