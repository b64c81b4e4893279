"""What runs inside Triton, and the launcher that starts it."""

import os

# These libraries report their use to their makers unless told not to. Here, because it must come before their
# import, and every process that the server starts inherits it.
for _variable in ("HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY", "VLLM_NO_USAGE_STATS"):
    os.environ.setdefault(_variable, "1")
