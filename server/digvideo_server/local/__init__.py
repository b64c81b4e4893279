"""The leaf models of the `local` profile, which stand in for the backends that its Triton lacks."""
