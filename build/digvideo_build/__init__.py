"""From published weights to a model repository that Triton can serve."""
