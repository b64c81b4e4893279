apiVersion: v2
name: digvideo
description: Question answering on long videos, as a Triton ensemble on A100s
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0" # gRPC probes
