"""The names and defaults that the CLI needs before it has loaded anything else."""

from typing import Literal

Method = Literal["dig", "paper", "uniform", "fps", "aks", "qframe"]
QueryType = Literal["global", "localized"]
QueryTypeSetting = Literal["auto", "global", "localized"]
Refinement = Literal["paper", "released"]
Reward = Literal["describe", "yes_no", "clip"]
Kind = Literal["pictures", "speech", "text"]  # of evidence
ProfileName = Literal["local", "a100"]

LOOPBACK = "127.0.0.1"
HTTP_PORT, GRPC_PORT, METRICS_PORT, WEB_PORT = 8000, 8001, 8002, 8080
# In a launcher's private folder: gRPC for the web application, and that application's metrics and drain.
INNER_SOCKET, WEB_SOCKET = "inner", "web"
KEY_VARIABLE, KEY_HEADER = "DIGVIDEO_API_KEY", "digvideo-key"
KEY_METADATA = f"triton-grpc-protocol-{KEY_HEADER}"
DRAIN_S = 600
DEFAULT_ADDRESS = f"{LOOPBACK}:{GRPC_PORT}"
SHUTTING_DOWN = "the server is shutting down; try again"
CUT_SHORT = "… (cut short)"  # ends an answer that reached `max_tokens`
