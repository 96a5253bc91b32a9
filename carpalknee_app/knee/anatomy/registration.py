"""From scans in their own frames to one aligned knee (section II-B, Fig. 3)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, product

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.alignment import Alignment, Target, align, axis_starts
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side, invert, mirror_if_left, without_scale
from carpalknee_app.knee.anatomy.axes import bone_target, femur_frame, fit_template, patella_axes
from carpalknee_app.knee.anatomy.grids import notch_roof
from carpalknee_app.knee.anatomy.parameters import euler_angles
from carpalknee_app.knee.anatomy.scans import BONES, LONG_BONES, Knee, KneeScan
from carpalknee_app.knee.anatomy.side import checked_side
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.threads import fan_out

# In mm. Two scans of one bone agree within 0.3, even in 3 mm slices; two people's bones differ by 1 or more.
WORST_MISFIT = 0.7
TIED_FLEXION = np.radians(1.5)  # the template gives a scan's angle no better than this


@dataclass(frozen=True, eq=False)
class _PreparedScan:
    """A scan as a right knee, with the template laid on its long bones."""

    name: str
    bones: dict[str, Target]
    from_template: dict[str, Array]  # similarities

    def rough_pose(self, bone: str) -> Array:
        """`scan_from_bone`, as far as the template shows it."""
        return without_scale(self.from_template[bone])

    def rough_angles(self) -> Array:
        """The tibia's flexion, abduction and twist."""
        femur = self.rough_pose("femur")[:3, :3]
        tibia = self.rough_pose("tibia")[:3, :3]
        return euler_angles(femur.T @ tibia)


def align_scans(
    scans: Sequence[KneeScan], side: Side | None, template: Mapping[str, Mesh], progress: Progress = SILENT
) -> Knee:
    """Align the femurs, and find the other bones' poses. `template` is a right femur and tibia in their axes.

    With no side given, the bones' shape decides it.
    """
    names = _shared_bones(scans)
    side = checked_side(scans, side, template)
    prepared = _reference_first(_prepare(scans, names, side, template, progress))

    register = partial(_register, prepared[0])
    alignments = _for_each_bone(register, prepared, names, progress, "Aligning the scans")
    return _in_femur_frame(prepared, alignments, side)


def _shared_bones(scans: Sequence[KneeScan]) -> Sequence[str]:
    """The bones that every scan must have. The patella is one only if any scan has it."""
    has_patella = any("patella" in scan.meshes for scan in scans)
    names = BONES if has_patella else LONG_BONES
    for scan, name in product(scans, names):
        if name not in scan.meshes:
            remedy = "Add it, or remove the patella from every scan." if name == "patella" else "Add it."
            raise InputError(f"The scan {scan.name} has no {name}.", remedy)
    return names


def _for_each_bone[Scan](
    function: Callable[[Scan, str], Alignment],
    scans: Sequence[Scan],
    names: Sequence[str],
    progress: Progress,
    step: str,
) -> list[dict[str, Alignment]]:
    """For each scan, `function` of each of its bones. They are all worked on at once."""
    results = fan_out(lambda job: function(*job), product(scans, names), progress, step)
    return [dict(zip(names, row, strict=True)) for row in batched(results, len(names), strict=True)]


def _prepare(
    scans: Sequence[KneeScan], names: Sequence[str], side: Side, template: Mapping[str, Mesh], progress: Progress
) -> list[_PreparedScan]:
    mirror = mirror_if_left(side)
    templates = {name: bone_target(name, template[name]) for name in LONG_BONES}

    def as_right_knee(scan: KneeScan) -> dict[str, Target]:
        return {name: bone_target(name, scan.meshes[name].moved(mirror)) for name in names}

    def lay_template(bones: dict[str, Target], name: str) -> Alignment:
        return fit_template(templates[name], bones[name])

    all_bones = fan_out(as_right_knee, scans, progress, "Preparing the bones")
    all_fits = _for_each_bone(lay_template, all_bones, LONG_BONES, progress, "Finding axes")

    prepared = []
    for scan, bones, fits in zip(scans, all_bones, all_fits, strict=True):
        from_template = {name: fit.target_from_source for name, fit in fits.items()}
        prepared.append(_PreparedScan(scan.name, bones, from_template))
    return prepared


def _reference_first(scans: list[_PreparedScan]) -> list[_PreparedScan]:
    """By flexion. Of three or more scans that tie for the most extended, the least twisted is the reference."""
    flexions, _, twists = np.array([scan.rough_angles() for scan in scans]).T
    order = np.argsort(flexions).tolist()

    tied = [index for index in order if flexions[index] < flexions.min() + TIED_FLEXION]
    if len(tied) >= 3:
        tied.sort(key=lambda index: twists[index])
        reference = tied[len(tied) // 2]
        order.remove(reference)
        order.insert(0, reference)
    return [scans[index] for index in order]


def _register(reference: _PreparedScan, scan: _PreparedScan, name: str) -> Alignment:
    """Lay one of the reference's bones on the same bone in another scan."""
    if scan is reference:
        return Alignment(np.eye(4), 0.0)

    source = reference.bones[name]
    target = scan.bones[name]
    starts = axis_starts(source.mesh, target.mesh)
    if name in LONG_BONES:
        # Shafts of different lengths have different principal axes, so the template gives one more start.
        by_template = scan.rough_pose(name) @ invert(reference.rough_pose(name))
        starts = np.concatenate([starts, [by_template]])

    alignment = align(source, target, starts)
    if alignment.distance > WORST_MISFIT:
        raise InputError(
            f"The {name} of {scan.name} does not match that of {reference.name}: "
            f"they lie {alignment.distance:.1f} mm apart at best.",
            "Check that all scans are of one knee, in mm.",
        )
    return alignment


def _in_femur_frame(scans: list[_PreparedScan], alignments: list[dict[str, Alignment]], side: Side) -> Knee:
    reference = scans[0]
    femur_from_reference = femur_frame(reference.bones["femur"].mesh, reference.from_template["femur"])
    bones = {name: bone.mesh.moved(femur_from_reference) for name, bone in reference.bones.items()}

    # Each has a row for each scan, and a column for each bone, with the femur first.
    scans_from_reference = np.array([[bone.target_from_source for bone in row.values()] for row in alignments])
    misfits = np.array([[bone.distance for bone in row.values()] for row in alignments])

    femur_from_scans = femur_from_reference @ invert(scans_from_reference[:, 0])
    return Knee(
        side=side,
        scan_names=tuple(scan.name for scan in scans),
        femur_from_scans=femur_from_scans @ mirror_if_left(side),
        bones=bones,
        roof=notch_roof(bones["femur"]),
        bone_axes=_moving_bone_axes(reference, femur_from_reference),
        poses=femur_from_scans[:, None] @ scans_from_reference[:, 1:] @ invert(femur_from_reference),
        misfits=misfits,
    )


def _moving_bone_axes(reference: _PreparedScan, femur_from_reference: Array) -> Array:
    axes = []
    if "patella" in reference.bones:
        axes.append(patella_axes(reference.bones["patella"].mesh, femur_from_reference))
    femur_from_tibia = femur_from_reference @ reference.rough_pose("tibia")
    axes.append(femur_from_tibia[:3, :3])
    return np.array(axes)
