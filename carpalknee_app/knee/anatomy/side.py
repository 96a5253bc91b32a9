"""Whether a knee is a left or a right one, by the shape of its bones."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side, mirror_if_left
from carpalknee_app.knee.anatomy.axes import bone_target, fit_template
from carpalknee_app.knee.anatomy.scans import KneeScan
from carpalknee_app.notes import note
from carpalknee_app.threads import fan_out

SIDES: tuple[Side, ...] = ("left", "right")
WORST_TEMPLATE_MISFIT = 3.0  # mm: a bone that the template fits no better is some other bone
WRONG_SIDE_RATIO = 0.8  # the mirrored template must fit this much better before the user's word is questioned


def checked_side(scans: Sequence[KneeScan], given: Side | None, template: Mapping[str, Mesh]) -> Side:
    """The side that was given, or else the one that the bones' shape shows.

    Bones that are no femur and tibia, or that plainly belong to the other side, are refused.
    """
    scan = scans[0]
    misfits = _template_misfits(scan, template)
    by_shape = SIDES[int(misfits.argmin())]
    shape_is_plain = misfits.min() < WRONG_SIDE_RATIO * misfits.max()
    if given not in (None, by_shape) and shape_is_plain:
        raise InputError(
            f"The bones of {scan.name} are shaped like a {by_shape} knee, not a {given} one.",
            f"Choose {by_shape}.",
            action=Action.CHOOSE_SIDE,
        )

    side = given or by_shape
    _check_file_names(scans, side, side_was_given=given is not None)
    return side


def _template_misfits(scan: KneeScan, template: Mapping[str, Mesh]) -> Array:
    """For each of `SIDES`, the mm by which its template misses the femur and the tibia together."""
    per_bone = np.array(fan_out(partial(_bone_misfits, scan, template), template))
    for name, misfits in zip(template, per_bone, strict=True):
        if misfits.min() > WORST_TEMPLATE_MISFIT:
            raise InputError(f"The {name} of {scan.name} is not shaped like a {name}.", "Check the bones' names.")
    return per_bone.sum(axis=0)


def _bone_misfits(scan: KneeScan, template: Mapping[str, Mesh], name: str) -> list[float]:
    bone = bone_target(name, scan.meshes[name])
    misfits = []
    for side in SIDES:
        sided_template = bone_target(name, template[name].moved(mirror_if_left(side)))
        misfits.append(fit_template(sided_template, bone).distance)
    return misfits


def _check_file_names(scans: Sequence[KneeScan], side: Side, *, side_was_given: bool) -> None:
    """Files that are named for the other side are refused, unless the user has said which side it is."""
    misnamed = next((scan for scan in scans if scan.named_side not in (None, side)), None)
    if misnamed is None:
        return

    fault = f"The files of {misnamed.name} are named as a {misnamed.named_side} knee's"
    if not side_was_given:
        raise InputError(
            f"{fault}, but the bones are shaped like a {side} one, so they may be mirrored.",
            "Check them, and choose the side.",
            action=Action.CHOOSE_SIDE,
        )
    note(f"{fault}, and were taken as a {side} one.")
