# The a100 profile. Build from the repository's root: docker build -f docker/Dockerfile .
# 26.11 holds vLLM 0.33.0, which the tests run and triton/vllm/ is written against.
ARG NGC=26.11

FROM nvcr.io/nvidia/tritonserver:${NGC}-py3 AS full
FROM nvcr.io/nvidia/tritonserver:${NGC}-vllm-python-py3

# The vLLM image has only the vLLM and Python backends. Add the other two, and any library they lack.
RUN --mount=from=full,target=/full \
    cp -a /full/opt/tritonserver/backends/tensorrt /full/opt/tritonserver/backends/onnxruntime \
        /opt/tritonserver/backends/ \
    && cd /full/usr/lib/x86_64-linux-gnu \
    && cp -a --update=none libnvinfer* libnvonnxparser* libcudnn* /usr/lib/x86_64-linux-gnu/ \
    && ldconfig

# The server runs on NGC's own Python, where vLLM lives, so every package that is there keeps its version.
# OpenCV is left out of the resolution: vLLM's declares NumPy 2, though it works on the NumPy 1 that Triton
# puts under it. The TensorRT bindings follow the library in the image, which both builds the engine and
# runs it. On-screen text needs ONNX Runtime's CUDA build, and Whisper's CTranslate2 the cuBLAS of CUDA 12.
RUN --mount=target=/source --mount=from=ghcr.io/astral-sh/uv,source=/uv,target=/usr/local/bin/uv \
    python3 -m pip list --format=freeze > /tmp/keep.txt \
    && printf '%s\n' opencv-python-headless onnxruntime > /tmp/skip.txt \
    && tensorrt=$(readlink -e /usr/lib/x86_64-linux-gnu/libnvinfer.so.11) \
    && uv pip install --no-cache --python /usr/bin/python3 --break-system-packages \
        --constraints /tmp/keep.txt --excludes /tmp/skip.txt \
        --requirements /source/client/digvideo/sdk/runtime/specs/server.txt \
        "tensorrt-cu13-bindings==${tensorrt##*.so.}.*" "onnxruntime-gpu>=1.32,<2" nvidia-cublas-cu12 \
    && python3 -c "import nvidia.cublas; print(*(f'{path}/lib' for path in nvidia.cublas.__path__))" \
        > /etc/ld.so.conf.d/cublas-12.conf \
    && ldconfig \
    && rm /tmp/keep.txt /tmp/skip.txt
ENV DIGVIDEO_SERVER_PYTHON=/usr/bin/python3

# The command runs on Python 3.15, which stays off PATH.
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
RUN --mount=target=/source \
    micromamba create --yes --root-prefix /tmp/mamba --prefix /opt/digvideo \
        --channel conda-forge python=3.15 pip \
    && env -u PIP_CONSTRAINT /opt/digvideo/bin/pip install --no-cache-dir "/source[web,s3]" \
    && ln -s /opt/digvideo/bin/digvideo /usr/local/bin/ \
    && rm -r /tmp/mamba

# Fail here, and not on the operator's GPU, if anything is missing. The driver comes at run time.
RUN ! ldd /opt/tritonserver/backends/tensorrt/libtriton_tensorrt.so \
        /opt/tritonserver/backends/onnxruntime/libtriton_onnxruntime.so \
        /opt/tritonserver/backends/onnxruntime/libonnxruntime_providers_cuda.so \
        /usr/local/lib/python3.12/dist-packages/onnxruntime/capi/libonnxruntime_providers_cuda.so \
        | grep 'not found' | grep -v -e libcuda.so -e libtritonserver.so -e libonnxruntime \
    && ldconfig -p | grep -q libcublas.so.12 \
    && /usr/bin/python3 -c "import cv2, vllm, vllm.v1.engine.async_llm" \
    && DIGVIDEO_CACHE_DIR=/tmp/check /opt/digvideo/bin/python -m digvideo.sdk.runtime \
        -c "import digvideo_build.engine, digvideo_server.deploy.gateway.http_ports, digvideo_server.deploy.launcher.supervisor" \
    && /opt/digvideo/bin/python -c "import digvideo.apps.web.serving" \
    && rm -r /tmp/check

RUN useradd --uid 10001 --create-home digvideo && install -d -o digvideo /store /engines /weights
COPY docker/settings /etc/digvideo
USER 10001
# "video" lets the container runtime mount the hardware decoder's library.
ENV DIGVIDEO_DATA_DIR=/store DIGVIDEO_CACHE_DIR=/engines HF_HOME=/weights VLLM_CACHE_ROOT=/engines/vllm \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
EXPOSE 8001 8002 8080
CMD ["digvideo", "serve", "--profile", "a100", "--host", "0.0.0.0"]
