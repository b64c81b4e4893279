# docker compose -f docker/compose.yaml up a100    (or: up cpu; or, with DIGVIDEO_SERVER set, up web)
# Ports are published on loopback only. Add -f docker/compose.public.yaml to publish them, with a key.
name: digvideo

x-server: &server
  init: true
  restart: unless-stopped
  environment:
    DIGVIDEO_API_KEY:
    DIGVIDEO_LMM_URL:
    DIGVIDEO_LMM_MODEL:
    DIGVIDEO_LMM_API_KEY:
    HF_TOKEN:
  ports: ["127.0.0.1:8001:8001", "127.0.0.1:8002:8002", "127.0.0.1:${DIGVIDEO_WEB_PORT:-8080}:8080"]
  volumes: ["store:/store", "engines:/engines", "weights:/weights"]
  stop_grace_period: 630s # the drain time, and Triton's exit
  healthcheck:
    test: [CMD, python3, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8002/v2/health/ready')"]
    interval: 15s
    timeout: 10s
    start_period: 60m # the first start downloads weights and builds the engine

services:
  a100:
    <<: *server
    profiles: [a100]
    image: digvideo:0.1.0
    build: { context: .., dockerfile: docker/Dockerfile }
    command: [digvideo, serve, --profile=a100, --settings=/settings.toml, --host=0.0.0.0, --allow-no-key]
    configs: [{ source: settings, target: /settings.toml }]
    shm_size: 16gb # Triton's Python models, and NCCL under tensor parallelism
    ulimits: { memlock: -1 }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu, compute, utility, video] }]

  cpu:
    <<: *server
    profiles: [cpu]
    image: digvideo-cpu:0.1.0
    build: { context: .., dockerfile: docker/cpu.Dockerfile }
    command: [digvideo, serve, --host=0.0.0.0, --allow-no-key]
    shm_size: 1gb

  web: # only the HTTP API, for a server elsewhere
    <<: *server
    profiles: [web]
    image: digvideo-web:0.1.0
    build: { context: .., dockerfile: docker/web.Dockerfile }
    command: [digvideo, web, --host=0.0.0.0, --allow-no-key, --metrics-port=8002]
    environment:
      DIGVIDEO_API_KEY:
      DIGVIDEO_SERVER:
    ports: ["127.0.0.1:${DIGVIDEO_WEB_PORT:-8080}:8080"]
    volumes: ["cache:/cache"]

configs:
  settings:
    file: ${DIGVIDEO_SETTINGS:-settings/one-a100.toml}

volumes:
  cache:
  store:
  engines:
  weights:
