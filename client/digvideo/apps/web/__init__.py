"""The HTTP API: OpenAI's routes under /v1, and the rest of the SDK under /api. See docs/http.md."""
