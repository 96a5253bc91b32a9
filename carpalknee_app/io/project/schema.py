"""Format 2: every name in the file, and what it holds.

The keywords here are the format, and never change within a version. To rename an attribute in the code, point its
keyword at the new name with `Field`. Any other change needs a new version, and a step in migrations.py.
"""

from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.io.project.codecs import (
    ARRAY,
    BYTES,
    DATE,
    FLAG,
    INTEGER,
    NUMBER,
    TEXT,
    Codec,
    Field,
    by_name,
    list_of,
    one_of,
    optional,
    record,
    tagged,
    words,
)
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.scans import Knee, KneeScan
from carpalknee_app.knee.model import KneeModel, Twist
from carpalknee_app.knee.paper.enlargement import Enlargement
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.studies.patient import IdCheck, Identity, Patient
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy, ModelStudy, OutsideWrist, TrackStudy, WristStudy
from carpalknee_app.volume.volume import Volume
from carpalknee_app.wrist.anatomy.bones import BONES, Subject, WristScan
from carpalknee_app.wrist.assessment.finding import Finding, PairTest
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.wrist.training.model import WristModel
from carpalknee_app.wrist.training.segmentation import Segmentation
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.acquisition.run import DEPTH, DETECTOR, PIXEL, Run
from carpalknee_app.xray.result import Track

VERSION = 2

SIDE = one_of("left", "right")
MESHES = by_name(record(Mesh, points=ARRAY, triangles=ARRAY))

# X-rays

RUN = record(
    Run,
    frames=ARRAY,
    camera=record(Camera, focal=ARRAY, centre=ARRAY),
    camera_from_world=optional(ARRAY),
    calibrated=FLAG,
    depth=NUMBER,
    depth_uncertainty=NUMBER,
    detector=optional(NUMBER),
    sources=by_name(TEXT, names=words({PIXEL: "pixel", DETECTOR: "detector", DEPTH: "depth"})),
    frame_time=optional(NUMBER),
    times=optional(ARRAY),
    side=optional(SIDE),
    may_hold_text=FLAG,
)

FIT_FIELDS: dict[str, Codec | Field] = {
    "bones": MESHES,
    "poses": ARRAY,
    "correlations": ARRAY,
    "fitted": ARRAY,
    "pinned": ARRAY,
    "reliability": ARRAY,
}

TRACK = record(Track, **FIT_FIELDS, tracked=FLAG, matched=ARRAY, covariances=ARRAY, metal=list_of(TEXT), of_knee=FLAG)

# The wrist

WRIST_SCAN = record(WristScan, name=TEXT, meshes=MESHES, named_side=optional(SIDE))
GAUSSIAN = record(GaussianModel, mean=ARRAY, modes=ARRAY, variances=ARRAY)

WRIST_MODEL = record(
    WristModel,
    shape=GAUSSIAN,
    pose=GAUSSIAN,
    subject_names=list_of(TEXT),
    shape_scores=ARRAY,
    scan_names=list_of(TEXT),
    scan_subjects=ARRAY,
    scan_poses=ARRAY,
    faults=list_of(TEXT),
    synthetic=FLAG,
    healthy=list_of(TEXT),
)

WRIST_FIT = record(
    WristFit,
    **FIT_FIELDS,
    method=one_of("default", "paper"),
    side=SIDE,
    radius_at=optional(ARRAY),
    own_bones=optional(MESHES),
    measures=Field("measured", by_name(ARRAY)),
    deviations=by_name(ARRAY),
    scale_uncertainty=NUMBER,
    facing=ARRAY,
    polarities=list_of(INTEGER),
)

PAIR_TEST = record(
    PairTest,
    bones=Field("pair", list_of(words(dict(enumerate(BONES))))),
    gaps=ARRAY,
    distances=ARRAY,
    weighted_distance=NUMBER,
    threshold=NUMBER,
    least_ratio=NUMBER,
)

FINDING = record(
    Finding,
    verdict=one_of("normal", "dissociated", "undetermined"),
    reasons=list_of(TEXT),
    key_frame=INTEGER,
    widest_gap=NUMBER,
    interval=NUMBER,
    opening=NUMBER,
    motion=NUMBER,
    wide_frames=list_of(INTEGER),
    test=PAIR_TEST,
    reference_title=TEXT,
    synthetic_reference=FLAG,
    healthy_band=by_name(ARRAY),
    made_by=TEXT,
)

OUTSIDE_WRIST = record(
    OutsideWrist,
    run=RUN,
    fit=WRIST_FIT,
    finding=optional(FINDING),  # Format 1 kept none.
    relation=one_of("same patient", "another patient", "unknown"),
)

SEGMENTATION = record(
    Segmentation,
    name=TEXT,
    image=record(Volume, voxels=ARRAY, world_from_index=ARRAY),
    strokes=ARRAY,
    labels=optional(ARRAY),
    surfaces=MESHES,
)

# The knee

KNEE = record(
    Knee,
    side=SIDE,
    scan_names=list_of(TEXT),
    femur_from_scans=ARRAY,
    bones=MESHES,
    bone_axes=ARRAY,
    poses=ARRAY,
    misfits=ARRAY,
    roof=ARRAY,
)

ENLARGEMENT = record(Enlargement, parameters=ARRAY, steps=ARRAY, verdicts=ARRAY)

KNEE_MODEL = record(
    KneeModel,
    knee=KNEE,
    step=NUMBER,
    enlargement=ENLARGEMENT,
    twists=list_of(record(Twist, flexion=NUMBER, enlargement=ENLARGEMENT)),
)

GRAFT_PLAN = record(
    GraftPlan,
    name=TEXT,
    femoral_site=ARRAY,
    tibial_site=ARRAY,
    diameter=NUMBER,
    femoral_aim=ARRAY,
    tibial_aim=ARRAY,
)

# Studies

STUDY_FIELDS: dict[str, Codec | Field] = {
    "key": TEXT,
    "added_on": optional(DATE),
    "taken_on": optional(DATE),
    "notes": TEXT,
    "conclusion": TEXT,
}

WRIST_STUDY = record(
    WristStudy,
    **STUDY_FIELDS,
    views=list_of(RUN),
    own_bones=optional(WRIST_SCAN),
    model=optional(WRIST_MODEL),
    fit=optional(WRIST_FIT),
    finding=optional(FINDING),
    paper_thresholds=FLAG,
    compared_key=optional(TEXT),
    outside_wrist=optional(OUTSIDE_WRIST),
)

KNEE_STUDY = record(
    KneeStudy,
    **STUDY_FIELDS,
    scans=list_of(record(KneeScan, name=TEXT, meshes=MESHES, named_side=optional(SIDE))),
    aligned=optional(KNEE),
    model=optional(KNEE_MODEL),
    footprints=optional(record(Footprints, femur=ARRAY, tibia=ARRAY, centres=ARRAY, source=TEXT)),
    plans=list_of(GRAFT_PLAN),
)

TRACK_STUDY = record(TrackStudy, **STUDY_FIELDS, views=list_of(RUN), track=optional(TRACK), knee_key=optional(TEXT))

MODEL_STUDY = record(
    ModelStudy,
    **STUDY_FIELDS,
    segmentation=optional(SEGMENTATION),
    cohort=list_of(record(Subject, name=TEXT, scans=list_of(WRIST_SCAN))),
    model=optional(WRIST_MODEL),
    loose_meshes=MESHES,
)

STUDY = tagged(
    wrist=(WristStudy, WRIST_STUDY),
    knee=(KneeStudy, KNEE_STUDY),
    track=(TrackStudy, TRACK_STUDY),
    model=(ModelStudy, MODEL_STUDY),
)

PATIENT = record(
    Patient,
    label=TEXT,
    check=optional(record(IdCheck, salt=BYTES, value=INTEGER)),
    identity=optional(record(Identity, name=TEXT, patient_id=TEXT, birth_date=optional(DATE))),
)

PROJECT = record(Project, patient=PATIENT, studies=list_of(STUDY))
