"""The `a100` profile: from a settings file and the GPUs at hand to a plan of what runs where."""
