# Publishes gRPC and the HTTP API on every interface, and so refuses to start without a key. Metrics stay on loopback.
x-public: &public
  environment:
    DIGVIDEO_API_KEY: ${DIGVIDEO_API_KEY:?set it, for example to the output of openssl rand -hex 24}

services:
  a100:
    <<: *public
    ports: !override ["8001:8001", "127.0.0.1:8002:8002", "${DIGVIDEO_WEB_PORT:-8080}:8080"]
  cpu:
    <<: *public
    ports: !override ["8001:8001", "127.0.0.1:8002:8002", "${DIGVIDEO_WEB_PORT:-8080}:8080"]
  web:
    <<: *public
    ports: !override ["${DIGVIDEO_WEB_PORT:-8080}:8080"]
