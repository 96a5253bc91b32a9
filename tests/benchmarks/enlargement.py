"""The enlargement against python-fcl, and the probe fit.

python -m tests.benchmarks.enlargement [SCANS]    by default the synthetic knee
"""

import sys
import timeit
import tracemalloc
from dataclasses import replace

import numpy as np

from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.knee.anatomy.parameters import to_parameters
from carpalknee_app.knee.motion.path import FlexionPath
from carpalknee_app.knee.motion.probe import ProbePoints, fit_probe
from carpalknee_app.knee.paper.enlargement import enlarge
from carpalknee_app.simulation.knee import knee_scans
from carpalknee_app.studies.project import Project
from carpalknee_app.workflows.knee import add_knee, align_knee, load_knee_scans
from tests.peers import fcl_verdicts


def best_time(work, repeats):
    return min(timeit.repeat(work, number=1, repeat=repeats))


def time_enlargement(knee):
    def ours():
        unprepared = replace(knee, bones={name: Mesh(mesh.points, mesh.triangles) for name, mesh in knee.bones.items()})
        return enlarge(unprepared, to_parameters(knee.poses))

    enlargement = ours()
    seconds = best_time(ours, 5)
    peer_seconds = best_time(lambda: fcl_verdicts(knee, enlargement), 2)
    tracemalloc.start()
    ours().model()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(
        f"{sum(len(mesh.triangles) for mesh in knee.bones.values()):,} triangles, {enlargement.verdicts.size:,} poses"
    )
    print(
        f"Enlargement: {seconds:.3f} s, {peak:.0f} MB. "
        f"python-fcl: {peer_seconds:.2f} s, {peer_seconds / seconds:.1f} times."
    )


def time_probe(knee):
    rng = np.random.default_rng(0)
    path = FlexionPath(knee.poses, knee.bone_axes)
    points = apply(path.predict(0.6).poses[-1], knee.bones["tibia"].sample(210, rng)[0]) + rng.normal(0, 0.3, (210, 3))
    for label, bone in (("named", "tibia"), ("unnamed", "")):
        probe = ProbePoints(points, (bone,) * len(points))
        seconds = best_time(lambda probe=probe: fit_probe(knee, path, probe), 5)
        print(f"Probe fit, 210 {label} points: {1000 * seconds:.0f} ms.")


def main(folder=None):
    project = load_knee_scans(Project(), folder) if folder else add_knee(Project(), knee_scans(seed=41))
    knee = align_knee(project).study.knee
    time_enlargement(knee)
    time_probe(knee)


if __name__ == "__main__":
    main(*sys.argv[1:])
