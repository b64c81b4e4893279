# The local profile, for macOS and Windows. Build from the repository's root.
FROM python:3.15-slim-bookworm

RUN --mount=target=/source pip install --no-cache-dir "/source[local]"

# The server's Python, outside the cache volume. PyTorch's CPU build spares several GB of CUDA libraries.
RUN python=$(DIGVIDEO_CACHE_DIR=/opt/digvideo UV_TORCH_BACKEND=cpu UV_COMPILE_BYTECODE=1 python -m digvideo.sdk.runtime) \
    && ln -s "${python%/bin/python}" /opt/digvideo/server
ENV DIGVIDEO_SERVER_PYTHON=/opt/digvideo/server/bin/python

RUN useradd --uid 10001 --create-home digvideo && install -d -o digvideo /store /engines /weights
USER 10001
ENV DIGVIDEO_DATA_DIR=/store DIGVIDEO_CACHE_DIR=/engines HF_HOME=/weights
EXPOSE 8001 8002 8080
CMD ["digvideo", "serve", "--host", "0.0.0.0"]
