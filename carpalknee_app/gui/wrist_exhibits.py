"""The wrist in the 3D viewer."""

from functools import partial

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert
from carpalknee_app.gui.exhibit import Dial, Exhibit, Exhibits, Posture, Viewpoint, mode_dials
from carpalknee_app.wrist.bones import BONES, RADIUS, Wrist, bone_mesh
from carpalknee_app.wrist.fitting import WristFit
from carpalknee_app.wrist.model import WristModel

BACK_OF_HAND: Viewpoint = ((0, 1, 0), (0, 0, -1))
NO_MODES = np.zeros(0)


def model_exhibits(model: WristModel) -> Exhibits:
    kind = "Synthetic wrist model" if model.synthetic else "Wrist model"
    return {f"{kind}: pose modes": partial(_pose_modes, model), f"{kind}: shape modes": partial(_shape_modes, model)}


def fit_exhibits(fit: WristFit) -> Exhibits:
    def at_frame(values: Array) -> Posture:
        frame = int(values[0])
        poses = dict(zip(BONES, invert(fit.poses[frame, RADIUS]) @ fit.poses[frame], strict=True))
        if fit.fitted[frame]:
            return Posture(poses)
        return Posture(poses, "The bones do not match this frame.", marked=frozenset(BONES), doubtful=True)

    frames = Dial("Frame", 0, len(fit.poses) - 1, 1, "")
    return {"Wrist: the fitted run": lambda: Exhibit(fit.surfaces, [frames], at_frame, BACK_OF_HAND, follows="frame")}


def _pose_modes(model: WristModel) -> Exhibit:
    def posture(values: Array) -> Posture:
        return Posture(dict(zip(BONES, model.instance(NO_MODES, values).poses, strict=True)))

    return Exhibit(_posture(model.instance(NO_MODES, NO_MODES)).shapes, mode_dials(model.pose), posture, BACK_OF_HAND)


def _shape_modes(model: WristModel) -> Exhibit:
    meshes = _posture(model.instance(NO_MODES, NO_MODES)).shapes
    return Exhibit(
        meshes, mode_dials(model.shape), lambda values: _posture(model.instance(values, NO_MODES)), BACK_OF_HAND
    )


def _posture(wrist: Wrist) -> Posture:
    shapes = dict(zip(BONES, map(bone_mesh, wrist.shapes), strict=True))
    return Posture(dict(zip(BONES, wrist.poses, strict=True)), shapes=shapes)
