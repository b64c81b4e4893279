"""Where Triton listens: Unix sockets in the launcher's folder, which is also Triton's working directory."""

from pathlib import Path

# Triton insists on a port, and makes it part of a gRPC socket's name.
TRITON_SOCKETS = {"grpc": Path("grpc:1"), "http": Path("http"), "metrics": Path("metrics")}
