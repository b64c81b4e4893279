"""A real browser."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from programs import need

MARKUP = '</title><img src=x onerror="alert(1)"><script>alert(2)</script>{{ 7 * 7 }} &amp; "'


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=need("chromium"), args=["--disable-background-networking"]
        )
