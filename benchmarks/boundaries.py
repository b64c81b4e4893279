"""How well `dig` finds the baseline's boundaries, before long takes are split."""

from pathlib import Path

from harness import on_the_servers_python

TOLERANCE_S = 1


def unsplit_boundaries(bench, path):
    arguments = [bench.address, bench.data_dir, bench.client.upload(path).video_id]
    return list(map(float, on_the_servers_python(Path(__file__).with_name("unsplit.py"), *arguments).split()))


def matched(found_s, wanted_s):
    """How many pair off, one to one."""
    left, count = sorted(wanted_s), 0
    for time_s in found_s:
        if near := [other for other in left if abs(other - time_s) <= TOLERANCE_S]:
            left.remove(near[0])
            count += 1
    return count


def boundary_f1(bench, path, baseline_scenes):
    found_s, wanted_s = unsplit_boundaries(bench, path), [scene.start_s for scene in baseline_scenes[1:]]
    return 2 * matched(found_s, wanted_s) / count if (count := len(found_s) + len(wanted_s)) else 1
