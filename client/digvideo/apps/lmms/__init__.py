"""The plug-in by which the lmms-eval harness scores digvideo."""
