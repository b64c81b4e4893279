"""How an LMM replica tells the launcher that it is getting work done: it takes away the launcher's mark."""

from pathlib import Path


def mark_of(replica: str) -> Path:
    """Relative to the launcher's own folder, in which Triton runs."""
    return Path(f"{replica}.silent")


def beat(replica: str) -> None:
    mark_of(replica).unlink(missing_ok=True)
