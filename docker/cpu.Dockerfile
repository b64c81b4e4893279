# The local profile, for macOS and Windows. Build from the repository's root.
FROM python:3.12-slim-bookworm

# PyTorch's own index has the build without several GB of CUDA libraries.
RUN pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu torch==2.13.0
RUN --mount=target=/source pip install --no-cache-dir "/source[local]"

RUN useradd --uid 10001 --create-home digvideo && install -d -o digvideo /store /engines /weights
USER 10001
ENV DIGVIDEO_DATA_DIR=/store DIGVIDEO_CACHE_DIR=/engines HF_HOME=/weights
EXPOSE 8001 8002
CMD ["digvideo", "serve", "--host", "0.0.0.0"]
