"""Compose and Helm, through their own programs. CI installs them; elsewhere these tests may be skipped."""

import json
import os
import subprocess
from pathlib import Path

import typer.main
import yaml

from digvideo.apps.cli.main import app
from programs import need

DOCKER = Path(__file__).parents[2] / "docker"
REQUIRED = ["--set", "image=registry.example/digvideo:1", "--set", "secret=keys"]


def run(program, *arguments, **environment):
    need(program)
    environment = {name: value for name, value in os.environ.items() if "DIGVIDEO" not in name} | environment
    return subprocess.run([program, *map(str, arguments)], env=environment, capture_output=True, text=True)


def compose(*files, **environment):
    flags = [f"--file={DOCKER / file}" for file in files]
    return run("docker-compose", *flags, "--profile=*", "config", "--format=json", **environment)


def chart(*arguments):
    rendered = run("helm", "template", "dv", DOCKER / "helm", *REQUIRED, *arguments)
    assert rendered.returncode == 0, rendered.stderr
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(rendered.stdout)}


def serve_options(command):
    """What the real CLI makes of a container's command."""
    assert command[:2] in (["digvideo", "serve"], ["digvideo", "web"])
    serve = typer.main.get_command(app).commands[command[1]]
    arguments = [
        word for word in command[2:] if not word.startswith("--settings=")
    ]  # a file in the container
    return serve.make_context("serve", arguments).params


def test_compose_publishes_on_loopback_and_outlasts_the_drain(monkeypatch):
    monkeypatch.setenv("DIGVIDEO_SERVER", "gpu1:8001")
    services = json.loads(compose("compose.yaml").stdout)["services"]
    assert set(services) == {"a100", "cpu", "web"}
    for name, service in services.items():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert ("8080", 8080) in [(port["published"], port["target"]) for port in service["ports"]]
        kept = {"/cache"} if name == "web" else {"/store", "/engines", "/weights"}
        assert {volume["target"] for volume in service["volumes"]} == kept
        assert (service["stop_grace_period"], serve_options(service["command"])["drain_s"]) == ("10m30s", 600)
        assert (DOCKER.parent / service["build"]["dockerfile"]).is_file()


def test_compose_publishes_elsewhere_only_with_a_key():
    assert "DIGVIDEO_API_KEY" in compose("compose.yaml", "compose.public.yaml").stderr
    services = json.loads(compose("compose.yaml", "compose.public.yaml", DIGVIDEO_API_KEY="k" * 16).stdout)[
        "services"
    ]
    for name, service in services.items():
        public = [port["target"] for port in service["ports"] if "host_ip" not in port]
        assert public == ([8080] if name == "web" else [8001, 8080])
        assert service["environment"]["DIGVIDEO_API_KEY"] == "k" * 16


def test_the_chart_passes_lint():
    linted = run("helm", "lint", "--strict", DOCKER / "helm", *REQUIRED, "--set=web.image=web:1")
    assert linted.returncode == 0, linted.stdout


def test_the_chart_asks_for_gpus_a_key_and_time_to_drain():
    settings = DOCKER / "settings" / "eight-a100.toml"
    items = chart(
        "--set=gpus=8,drainSeconds=900,volumes.store.existingClaim=mine", f"--set-file=settings={settings}"
    )
    pod = items["Deployment", "dv"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    options = serve_options(container["args"])
    assert container["resources"]["limits"] == {"nvidia.com/gpu": 8}
    assert (options["drain_s"], options["allow_no_key"], pod["terminationGracePeriodSeconds"]) == (
        900,
        False,
        940,
    )
    assert items["ConfigMap", "dv"]["data"]["settings.toml"] == settings.read_text()
    claims = {v["persistentVolumeClaim"]["claimName"] for v in pod["volumes"] if "persistentVolumeClaim" in v}
    assert claims == {"mine", "dv-models"}
    assert [name for kind, name in items if kind == "PersistentVolumeClaim"] == ["dv-models"]


def test_a_pods_cpu_and_memory_grow_with_its_gpus_unless_they_are_given():
    def resources(values):
        pod = chart(f"--set={values}")["Deployment", "dv"]["spec"]["template"]["spec"]
        return pod["containers"][0]["resources"]

    assert resources("gpus=8")["requests"] == {"cpu": 50, "memory": "216Gi"}
    assert resources(
        "gpuResource=nvidia.com/mig-3g.40gb,resources.requests.cpu=3,resources.limits.memory=9Gi"
    ) == {
        "requests": {"cpu": 3},
        "limits": {"memory": "9Gi", "nvidia.com/mig-3g.40gb": 1},
    }


def test_the_chart_opens_each_shared_folder_to_the_servers_group(tmp_path):
    pod = chart()["Deployment", "dv"]["spec"]["template"]["spec"]
    (first,), (server,) = pod["initContainers"], pod["containers"]
    shared = [mount for mount in server["volumeMounts"] if mount["name"] in ("store", "models")]
    program, folders = first["command"][:4], first["command"][4:]
    assert (first["volumeMounts"], folders) == (shared, [mount["mountPath"] for mount in shared])
    program[2] = program[2].replace(str(pod["securityContext"]["fsGroup"]), str(os.getgid()))
    subprocess.run([*program, tmp_path / "refused", tmp_path], check=True)
    assert tmp_path.stat().st_mode & 0o070 == 0o070
    assert (
        "initContainers"
        not in chart("--set=openVolumes=false")["Deployment", "dv"]["spec"]["template"]["spec"]
    )


def test_with_autoscaling_the_deployment_leaves_its_size_to_the_autoscaler():
    items = chart("--set=autoscaling.enabled=true")
    assert "replicas" not in items["Deployment", "dv"]["spec"]
    assert items["HorizontalPodAutoscaler", "dv"]["spec"]["scaleTargetRef"]["name"] == "dv"


def test_the_chart_needs_a_secret():
    assert "DIGVIDEO_API_KEY" in run("helm", "template", DOCKER / "helm", "--set=image=x").stderr


def test_with_tls_the_chart_mounts_the_secret_and_can_still_probe_readiness():
    pod = chart("--set=tls.secret=certs,tls.mutual=true,extraArgs={--quota-gb=5}")["Deployment", "dv"]
    (container,) = (pod := pod["spec"]["template"]["spec"])["containers"]
    options = serve_options(container["args"])
    assert (str(options["tls_client_ca"]), options["quota_gb"]) == ("/tls/ca.crt", 5)
    assert {"name": "tls", "secret": {"secretName": "certs"}} in pod["volumes"]
    assert container["readinessProbe"]["httpGet"] == {"port": "metrics", "path": "/v2/health/ready"}


def behind_the_web_service(items):
    """The one deployment's container that it sends to, and the options of that container's command."""
    service = items["Service", "dv-web"]["spec"]
    pods = [item["spec"]["template"] for (kind, _), item in items.items() if kind == "Deployment"]
    (pod,) = [pod for pod in pods if pod["metadata"]["labels"] == service["selector"]]
    (container,) = pod["spec"]["containers"]
    options = serve_options(container["args"])
    assert options["web_port"] == service["ports"][0]["port"]
    return container, options


def test_the_servers_pods_serve_the_http_api():
    container, options = behind_the_web_service(chart("--set=web.fetchFrom={10.0.0.0/8,s3://videos/in}"))
    assert (container["name"], list(options["fetch_from"])) == ("digvideo", ["10.0.0.0/8", "s3://videos/in"])


def test_with_its_own_image_the_http_api_has_pods_with_no_gpu_and_the_same_key_and_tls():
    items = chart("--set=web.image=web:1,tls.secret=certs,tls.mutual=true")
    container, options = behind_the_web_service(items)
    (server,) = items["Deployment", "dv"]["spec"]["template"]["spec"]["containers"]
    assert (options["server"], str(options["tls_client_ca"])) == ("dv:8001", "/tls/ca.crt")
    assert {one["name"] for one in container["env"]} == {f"DIGVIDEO_TLS_{x}" for x in ("CA", "CERT", "KEY")}
    assert (container["envFrom"], "limits" in container["resources"]) == (server["envFrom"], False)
    assert serve_options(server["args"])["no_web"]
