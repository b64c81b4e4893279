"""The `local` profile: its launcher, and leaf models that stand in for the backends its Triton lacks."""
