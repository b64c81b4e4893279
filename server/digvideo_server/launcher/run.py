"""From what was asked for to a running Triton."""

import resource
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from digvideo.errors import ServerUnavailable
from digvideo.launch import Launch
from digvideo_server.a100.settings import Deployment
from digvideo_server.launcher import command, processes, profiles, pytriton
from digvideo_server.launcher.requirements import NGC_TRITON
from digvideo_server.launcher.supervisor import supervise
from digvideo_server.settings import LocalSettings
from digvideo_server.store.format import check_format


def run(launch: Launch) -> None:
    with processes.owning_descendants(), ExitStack() as stack:
        # Each running request holds a few files open.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="digvideo-")))
        asked = {"grpc": launch.grpc_port, "http": launch.http_port, "metrics": launch.metrics_port}
        ports = {
            name: stack.enter_context(_reserved(launch, name, port))
            for name, port in asked.items()
            if port is not None
        }
        config = profiles.local_config(launch.model_copy(update={"http_port": ports["http"]}))
        (folder / config.tickets_dir).mkdir()
        options = (
            command.access_options(launch)
            + command.tls_options(launch)
            + command.serving_options(launch, folder, ports)
        )
        check_format(config.data_dir)
        if launch.profile == "local":
            backends = {}
            profiles.prepare_local(config, folder / "models", LocalSettings.read(launch.settings))
        else:
            deployment = Deployment.read(launch.settings)
            backends = {"vllm": deployment.vllm_backend}
            profiles.prepare_a100(config, folder / "models", deployment)
        program, environment = (
            ([str(NGC_TRITON)], {}) if NGC_TRITON.exists() else pytriton.set_up(folder, backends)
        )
        supervise(launch, config, program + options, environment, folder, ports)


@contextmanager
def _reserved(launch: Launch, endpoint: str, port: int) -> Iterator[int]:
    """Bound but not listening: Triton can take the port, and nothing gets it by chance while models load."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            holder.bind((str(command.host_of(endpoint, launch)), port))
        except OSError as error:
            raise ServerUnavailable(f"cannot listen on port {port}: {error.strerror}") from error
        yield holder.getsockname()[1]
