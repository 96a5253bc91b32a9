"""Training scans that look wrong: a bone that is misplaced, turned, misshapen or inside another."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import best_fit, rotation_vectors
from carpalknee_app.wrist.anatomy.bones import BONES, CARPALS, PISIFORM, bone_mesh
from carpalknee_app.wrist.anatomy.joints import PAIRS, Joints
from carpalknee_app.wrist.anatomy.kinematics import to_neutral, to_poses, to_vectors
from carpalknee_app.xray.rendering.body import Body

# In mm and radians. Sound scans of different people stay well within these.
FARTHEST, MOST_TURNED, DEEPEST_OVERLAP = 6.0, np.radians(55), 2.5
ODDEST_SHAPE = 2.0  # times the cohort's usual departure, and over 1 mm
ODDEST_SIZE = 1.25  # times larger or smaller than usual, in a wrist of the usual size


def faults_of(shapes: Array, subjects: Array, poses: Array) -> tuple[str, ...]:
    """What looks wrong in each of N scans, from (S, 10, 1002, 3) shapes and (N, 10, 4, 4) poses of one size."""
    neutral = to_neutral(poses)
    usual = to_poses(np.median(to_vectors(neutral), axis=0))
    # The carpus as a whole sits differently on different people's radii, so it is laid on the usual one first.
    firm = [bone for bone in CARPALS if bone != PISIFORM]
    neutral = np.array([best_fit(each[firm, :3, 3], usual[firm, :3, 3]) @ each for each in neutral])
    shifts = np.linalg.norm(neutral[..., :3, 3] - usual[:, :3, 3], axis=2)
    turns = np.linalg.norm(rotation_vectors(neutral[..., :3, :3] @ usual[:, :3, :3].transpose(0, 2, 1)), axis=2)
    departures = np.linalg.norm(shapes - np.median(shapes, axis=0), axis=3).mean(2)
    misshapen = departures > np.maximum(ODDEST_SHAPE * np.median(departures, axis=0), 1)
    sizes = np.log(np.linalg.norm(shapes - shapes.mean(2, keepdims=True), axis=3).mean(2))
    misshapen |= np.abs(sizes - np.median(sizes, axis=0)) > np.log(ODDEST_SIZE)

    found = [""] * len(poses)
    for subject, own in enumerate(shapes):
        joints, bodies = Joints(own), [Body.rigid(bone_mesh(shape)) for shape in own]
        for scan in np.flatnonzero(subjects == subject).tolist():
            widths = joints.widths(bodies, poses[scan])[0]
            faults = [
                f"the {BONES[b]} lies {shifts[scan, b]:.0f} mm from its usual place"
                for b in CARPALS
                if shifts[scan, b] > FARTHEST
            ]
            faults += [
                f"the {BONES[b]} is turned {np.degrees(turns[scan, b]):.0f}°"
                for b in firm
                if turns[scan, b] > MOST_TURNED
            ]
            faults += [f"the {BONES[b]} has an unusual shape" for b in CARPALS if misshapen[subject, b]]
            faults += [
                f"the {BONES[a]} and the {BONES[b]} overlap by {-w:.0f} mm"
                for (a, b), w in zip(PAIRS, widths, strict=True)
                if -w > DEEPEST_OVERLAP
            ]
            found[scan] = ", and ".join(faults)
    return tuple(found)
