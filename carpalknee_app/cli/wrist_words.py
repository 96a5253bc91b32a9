"""The words of `carpalknee wrist`."""

from pathlib import Path

from carpalknee_app.cli.words import SIDES, Commands, command, numbers


def add_wrist(commands: Commands) -> None:
    train = command(commands, "train", "wrist.train", "train shape and pose models on a cohort", writes=True)
    train.add_argument("folders", type=Path, nargs="+", metavar="FOLDER", help="a subject, or a folder of subjects")
    train.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.h5")

    fit = command(commands, "fit", "wrist.fit", "fit the ten bones to every frame of a run", writes=True, prints=True)
    fit.add_argument("run", type=Path, help="a DICOM file, or an image with --camera")
    fit.add_argument("--model", type=Path, metavar="MODEL.h5", help="by default the built-in, synthetic model")
    fit.add_argument("--bones", type=Path, metavar="DIR", help="the patient's own ten bones, from CT")
    fit.add_argument("--camera", type=Path, metavar="FILE", help="a MayaCam 2 calibration")
    fit.add_argument("--side", choices=SIDES, help="by default what the DICOM file says")
    fit.add_argument(
        "--radius-at",
        type=numbers("230,310", 2),
        required=True,
        metavar="COL,ROW",
        help="a point on the radius, near the joint, in the first frame",
    )
    fit.add_argument("-o", "--output", type=Path, required=True, metavar="PROJECT.h5")
