# Only the HTTP API, for a server elsewhere. Build from the repository's root.
FROM python:3.15-slim-bookworm

RUN --mount=target=/source pip install --no-cache-dir "/source[web,s3]"

RUN useradd --uid 10001 --create-home digvideo && install -d -o digvideo /cache
USER 10001
ENV DIGVIDEO_CACHE_DIR=/cache
EXPOSE 8002 8080
CMD ["digvideo", "web", "--host", "0.0.0.0", "--web-port", "8080", "--metrics-port", "8002"]
