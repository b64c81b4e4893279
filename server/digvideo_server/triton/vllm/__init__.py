"""What we add to NVIDIA's vLLM backend."""

import locale

# Triton embeds Python in the C locale, where vLLM's import fails as PyTorch reads its own UTF-8 templates.
locale.setlocale(locale.LC_CTYPE, "C.UTF-8")
