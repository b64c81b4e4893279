"""DIG (Li et al., arXiv 2512.04000) as plain functions on arrays and times, one module a stage.

`shown_s` is the sorted time of every frame of a video. `edges_s` bounds its scenes: scene i runs
from `edges_s[i]` up to `edges_s[i + 1]`. Embeddings are unit vectors.
"""
