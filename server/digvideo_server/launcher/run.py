"""From what was asked for to a running Triton."""

import resource
from contextlib import ExitStack

from digvideo.launch import Launch
from digvideo_server.a100.settings import Deployment
from digvideo_server.gateway.run import Gateway
from digvideo_server.launcher import command, privacy, processes, profiles, programs
from digvideo_server.launcher.supervisor import supervise
from digvideo_server.settings import LocalSettings
from digvideo_server.store.format import check_format


def run(launch: Launch) -> None:
    privacy.keep_files_private()
    # Each running request holds a few files open.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
    with processes.guarded_folder() as folder, ExitStack() as stack:
        processes.stop_when_told()
        gateway, config = Gateway(launch, folder, stack), profiles.local_config(launch)
        (folder / config.tickets_dir).mkdir()
        check_format(config.data_dir)
        if launch.profile == "local":
            profiles.prepare_local(config, folder / "models", LocalSettings.read(launch.settings))
        else:
            profiles.prepare_a100(config, folder / "models", Deployment.read(launch.settings))
        program, environment = programs.set_up(folder)
        supervise(launch, config, program + command.options(launch, folder), environment, folder, gateway)
