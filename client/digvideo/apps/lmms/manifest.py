"""The entry point. The harness loads it in every run, so it only names the model's class."""

from lmms_eval.models.registry_v2 import ModelManifest

MANIFEST = ModelManifest("digvideo", simple_class_path="digvideo.apps.lmms.model.Digvideo")
