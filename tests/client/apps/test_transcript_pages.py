from digvideo import Line, Transcript
from digvideo.apps.mcp.replies import Page


def test_pages_hold_every_line_of_a_span_once():
    lines = [Line(start_s=n, end_s=n + 1, text=f"{n:500}") for n in range(200)]
    pages = [Page.of(transcript := Transcript(language="en", lines=lines), 10.5, 150)]
    while pages[-1].next_start_s:
        pages.append(Page.of(transcript, pages[-1].next_start_s, 150))
    assert [line for page in pages for line in page.lines] == lines[10:150]
    assert max(len(page.model_dump_json()) for page in pages) < 21_000
