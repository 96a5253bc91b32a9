"""From scans in their own frames to one aligned knee (section II-B, Fig. 3)."""

from collections.abc import Mapping, Sequence

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.alignment import Alignment, Target, align, axis_starts
from carpalknee_app.geometry.cut_end import cut_end
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side, invert, mirror_if_left, without_scale
from carpalknee_app.knee.anatomy.axes import femur_frame, fit_template, patella_axes
from carpalknee_app.knee.anatomy.grids import notch_roof
from carpalknee_app.knee.anatomy.parameters import euler_angles
from carpalknee_app.knee.anatomy.scans import BONES, Knee, KneeScan
from carpalknee_app.notes import note
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.threads import fan_out

# Two scans of one bone agree within 0.3 mm, even in 3 mm slices; two people's bones differ by 1 mm or more.
WORST_MISFIT = 0.7
WORST_TEMPLATE_MISFIT = 3.0
# The mirrored template must fit this much better before the user's word on the side is doubted.
WRONG_SIDE_RATIO = 0.8
TIE = np.radians(1.5)


def align_scans(
    scans: Sequence[KneeScan], side: Side | None, template: Mapping[str, Mesh], progress: Progress = SILENT
) -> Knee:
    """Align the femurs, and find the other bones' poses. `template` is a right femur and tibia in their axes.

    With no side given, the bones' shape decides it.
    """
    names = _shared_bones(scans)
    side = _checked_side(scans, side, template)
    mirror = mirror_if_left(side)
    targets = fan_out(
        lambda scan: {name: _target(name, scan.meshes[name].moved(mirror)) for name in names},
        scans,
        progress,
        "Preparing the bones",
    )
    templates = {name: _target(name, template[name]) for name in ("femur", "tibia")}
    jobs = [(index, name) for index in range(len(scans)) for name in templates]
    found = fan_out(
        lambda job: fit_template(templates[job[1]], targets[job[0]][job[1]]), jobs, progress, "Finding axes"
    )
    fits = [{name: found[jobs.index((index, name))] for name in templates} for index in range(len(scans))]

    order = _order(np.array([_rough_angles(fit) for fit in fits]))
    scans, targets, fits = [scans[i] for i in order], [targets[i] for i in order], [fits[i] for i in order]

    def register(job: tuple[int, str]) -> Alignment:
        index, name = job
        if index == 0:
            return Alignment(np.eye(4), 0.0)
        starts = axis_starts(targets[0][name].mesh, targets[index][name].mesh)
        if name in templates:
            here, there = (without_scale(fits[i][name].target_from_source) for i in (0, index))
            starts = np.concatenate([starts, [there @ invert(here)]])
        alignment = align(targets[0][name], targets[index][name], starts)
        if alignment.distance > WORST_MISFIT:
            raise InputError(
                f"The {name} of {scans[index].name} does not match that of {scans[0].name}: they lie "
                f"{alignment.distance:.1f} mm apart at best. Check that all scans are of one knee, in mm."
            )
        return alignment

    jobs = [(index, name) for index in range(len(scans)) for name in names]
    found = fan_out(register, jobs, progress, "Aligning the scans")
    scans_from_reference = np.reshape([each.target_from_source for each in found], (len(scans), -1, 4, 4))

    femur_from_reference = femur_frame(targets[0]["femur"].mesh, fits[0]["femur"].target_from_source)
    femur_from_scans = femur_from_reference @ invert(scans_from_reference[:, 0])
    axes = [(femur_from_reference @ without_scale(fits[0]["tibia"].target_from_source))[:3, :3]]
    if "patella" in names:
        axes.insert(0, patella_axes(targets[0]["patella"].mesh, femur_from_reference))
    bones = {name: targets[0][name].mesh.moved(femur_from_reference) for name in names}
    return Knee(
        side=side,
        scan_names=tuple(scan.name for scan in scans),
        femur_from_scans=femur_from_scans @ mirror,
        bones=bones,
        roof=notch_roof(bones["femur"]),
        bone_axes=np.array(axes),
        poses=femur_from_scans[:, None] @ scans_from_reference[:, 1:] @ invert(femur_from_reference),
        misfits=np.reshape([each.distance for each in found], (len(scans), -1)),
    )


def _shared_bones(scans: Sequence[KneeScan]) -> list[str]:
    names = [name for name in BONES if name != "patella" or any(name in scan.meshes for scan in scans)]
    for scan in scans:
        for name in names:
            if name not in scan.meshes:
                remedy = "Add it, or remove the patella from every scan." if name == "patella" else "Add it."
                raise InputError(f"The scan {scan.name} has no {name}. {remedy}")
    return names


def _target(name: str, mesh: Mesh) -> Target:
    return Target(mesh, None if name == "patella" else cut_end(mesh))


def _rough_angles(fits: Mapping[str, Alignment]) -> Array:
    femur, tibia = (without_scale(fits[name].target_from_source)[:3, :3] for name in ("femur", "tibia"))
    return euler_angles(femur.T @ tibia)


def _order(angles: Array) -> list[int]:
    """By flexion. Of three or more scans that tie for the most extended, the least twisted is the reference."""
    order = np.argsort(angles[:, 0]).tolist()
    tied = sorted(
        (index for index in order if angles[index, 0] < angles[:, 0].min() + TIE), key=lambda index: angles[index, 2]
    )
    first = tied[len(tied) // 2] if len(tied) >= 3 else order[0]
    return [first, *(index for index in order if index != first)]


def _checked_side(scans: Sequence[KneeScan], side: Side | None, template: Mapping[str, Mesh]) -> Side:
    """Refuse bones that are no femur and tibia, or that plainly belong to the other side."""
    sides: tuple[Side, ...] = ("left", "right")
    scan = scans[0]

    def misfits(name: str) -> list[float]:
        bone = _target(name, scan.meshes[name])
        return [
            fit_template(_target(name, template[name].moved(mirror_if_left(each))), bone).distance for each in sides
        ]

    table = np.array(fan_out(misfits, template))
    for name, misfit in zip(template, table.min(1), strict=True):
        if misfit > WORST_TEMPLATE_MISFIT:
            raise InputError(f"The {name} of {scan.name} is not shaped like a {name}. Check the bones' names.")
    totals = table.sum(0)
    shaped = sides[int(totals.argmin())]
    if side not in (None, shaped) and totals.min() < WRONG_SIDE_RATIO * totals.max():
        raise InputError(
            f"The bones of {scan.name} are shaped like a {shaped} knee, not a {side} one. Choose {shaped}."
        )
    if misnamed := [each for each in scans if each.named_side not in (None, side or shaped)]:
        fault = f"The files of {misnamed[0].name} are named as a {misnamed[0].named_side} knee's"
        if side is None:
            raise InputError(
                f"{fault}, but the bones are shaped like a {shaped} one, so they may be mirrored. "
                "Check them, and choose the side (knee build --side)."
            )
        note(f"{fault}, and were taken as a {side} one.")
    return side or shaped
