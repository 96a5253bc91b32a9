"""Segmenting a scan: three slice views, and a brush for each bone."""

from functools import partial

import numpy as np
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QGridLayout, QLineEdit

from carpalknee_app.arrays import Array
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.importing import Importer, segmentation_at_stake
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.widgets import button, column, first_need, offer, row, text_label
from carpalknee_app.gui.models.slice_view import AXIAL, CORONAL, SAGITTAL, Layers, SliceView
from carpalknee_app.progress import Progress
from carpalknee_app.segmentation.brush import paint
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import ModelStudy
from carpalknee_app.views.colours import BONE_COLOURS
from carpalknee_app.volume.volume import Volume
from carpalknee_app.workflows import segmenting
from carpalknee_app.wrist.training.segmentation import STROKES, Segmentation

VOLUMES = "Volumes (*.nii *.nii.gz *.nrrd *.nhdr *.mha *.mhd *.hdr)"
LABEL_MAPS = "Label maps (*.seg.nrrd *.nrrd *.nii.gz *.nii *.mha)"
FIRST_SUBJECT = "Subject 1"
HINT = "Paint inside each bone in a few slices, and round them with Background, metacarpals included. Then grow."
SWATCH_SIZE = 12  # pixels
GREY_PERCENTILES = (1, 99.8)  # of the voxels: those that show as black, and as white
GREY_STRIDE = 4  # voxels. A sample gives the percentiles as well, and far sooner.
DARKEST_TISSUE = -300.0  # Hounsfield units. In CT, air is far darker than anything of interest.


class SegmentPanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs, importer: Importer) -> None:
        super().__init__(document, jobs)
        self._importer = importer
        self._image: Volume | None = None
        self._wet_strokes: Array | None = None  # while the brush is down

        self.views = [SliceView(axis) for axis in (CORONAL, SAGITTAL, AXIAL)]
        self.brush = _brush_box()
        self.brush_size = QDoubleSpinBox(suffix=" mm", decimals=1, minimum=0.5, maximum=30, value=3)
        self.brush_size.setToolTip("The brush's diameter, in mm")
        self.subject = QLineEdit(FIRST_SUBJECT)
        self.subject.setAccessibleName("Subject")
        self._hint = text_label()
        self._make_buttons()
        self._lay_out()

        for view in self.views:
            view.brushed.connect(partial(self._paint, view.axis))
            view.lifted.connect(self._lift)
        document.started_over.connect(lambda: self.subject.setText(FIRST_SUBJECT))
        self.refresh()

    def refresh(self) -> None:
        scan = self._scan
        if scan and scan.image is not self._image:
            self._turn_to(scan.image)
        self._image = scan.image if scan else None
        self._show(_layers(scan, scan.strokes) if scan else None)

        no_scan = first_need((scan, "Load a scan first."))
        no_labels = first_need((scan and scan.labels is not None, "Paint strokes and grow them first."))
        for control in (self.strokes_button, self.brush, self.brush_size, self.grow_button):
            offer(control, no_scan)
        for finisher in (self.next_button, self.save_button, self.subject, self.add_button):
            offer(finisher, no_labels)
        self._hint.setText(f"{scan.name}. {HINT}" if scan else "Load a scan of a wrist to segment it.")

    @property
    def _scan(self) -> Segmentation | None:
        return self.document.research.segmentation if self.document.research else None

    def _make_buttons(self) -> None:
        self.load_button = button("Load scan…", "A CT or MRI volume of a wrist", self._load_file)
        self.dicom_button = button("DICOM folder…", "A CT or MRI series", self._load_folder)
        self.strokes_button = button("Load strokes…", "Strokes that were drawn elsewhere", self._load_strokes)
        self.grow_button = button("Grow", "Grow the strokes into whole bones", self._grow)
        self.next_button = button("Next pose…", "Carry these labels to another scan of this wrist", self._carry)
        self.save_button = button("Save labels…", "As a label map", self._save)
        self.add_button = button("Add to cohort", "Add this scan to the subject's, for training", self._add)

    def _lay_out(self) -> None:
        """The views take three quarters, and the tools the fourth."""
        tools = column(
            row(self.load_button, self.dicom_button),
            row(self.brush, self.brush_size),
            row(self.strokes_button, self.grow_button),
            row(self.next_button, self.save_button),
            row(self.subject, self.add_button),
            self._hint,
        )
        tools.addStretch()

        coronal, sagittal, axial = self.views
        grid = QGridLayout()
        grid.addWidget(coronal, 0, 0)
        grid.addWidget(sagittal, 0, 1)
        grid.addWidget(axial, 1, 0)
        grid.addLayout(tools, 1, 1)
        for half in (0, 1):
            grid.setRowStretch(half, 1)
            grid.setColumnStretch(half, 1)
        self.fill(grid, stretch=False)

    def _turn_to(self, image: Volume) -> None:
        voxels, spacing = image.upright(image.voxels)
        greys = _grey_range(image.voxels)
        for view in self.views:
            view.set_scan(voxels, spacing, greys)

    def _show(self, layers: Layers | None) -> None:
        for view in self.views:
            view.set_layers(layers)

    def _paint(self, axis: int, start: Array, end: Array) -> None:
        scan = self._scan
        if scan is None:
            return
        if self._wet_strokes is None:
            self._wet_strokes = scan.strokes.copy()
        strokes, spacing = scan.image.upright(self._wet_strokes)
        radius = self.brush_size.value() / 2
        paint(strokes, spacing, axis, start, end, radius, self.brush.currentData())
        self._show(_layers(scan, self._wet_strokes))

    def _lift(self) -> None:
        strokes = self._wet_strokes
        self._wet_strokes = None
        if strokes is not None:
            self.edit(segmenting.set_strokes, strokes)

    def _load_file(self) -> None:
        if path := dialogs.choose_file(self, "Choose a scan", VOLUMES):
            self._importer.scan(path)

    def _load_folder(self) -> None:
        if path := dialogs.choose_folder(self, "Choose the folder of a series"):
            self._importer.scan(path)

    def _load_strokes(self) -> None:
        if path := dialogs.choose_file(self, "Choose the strokes", LABEL_MAPS):
            drops = "strokes" if self._scan and self._scan.strokes.any() else ""
            self.run_step("Reading the strokes", lambda project, _: segmenting.load_strokes(project, path), drops=drops)

    def _grow(self) -> None:
        def grow(project: Project, progress: Progress) -> Project:
            grown = segmenting.grow_strokes(project, progress)
            return segmenting.find_surfaces(grown, progress)

        self.run_step("Growing", grow)

    def _carry(self) -> None:
        path = dialogs.choose_file(self, "Choose another scan of this wrist", VOLUMES)
        if path is None:
            return

        def carry(project: Project, progress: Progress) -> Project:
            carried = segmenting.segment_like(project, path, progress)
            return segmenting.find_surfaces(carried, progress)

        drops = segmentation_at_stake(self.document.research or ModelStudy())
        self.run_step("Carrying the labels", carry, drops=drops)

    def _save(self) -> None:
        project = self.document.project
        if path := dialogs.choose_new_file(self, "Save the labels", LABEL_MAPS, "seg.nrrd"):
            self.jobs.start("Saving", lambda _: segmenting.save_labels(project, path))

    def _add(self) -> None:
        subject = self.subject.text().strip() or "Subject"
        self.run_step("Adding the scan", lambda project, _: segmenting.add_to_cohort(project, subject))


def _brush_box() -> QComboBox:
    """Each item's data is the label that it paints."""
    box = QComboBox()
    for label, name in enumerate(STROKES, 1):
        swatch = QPixmap(SWATCH_SIZE, SWATCH_SIZE)
        swatch.fill(QColor(BONE_COLOURS[name]))
        box.addItem(QIcon(swatch), name.capitalize(), label)
    box.addItem("Eraser", 0)
    box.setMaxVisibleItems(box.count())
    return box


def _grey_range(voxels: Array) -> tuple[float, float]:
    """The values that show as black and as white."""
    low, high = np.percentile(voxels[::GREY_STRIDE, ::GREY_STRIDE, ::GREY_STRIDE], GREY_PERCENTILES)
    black = max(low, DARKEST_TISSUE)
    white = max(high, low + 1)
    return (black, white) if black < white else (low, low + 1)


def _layers(scan: Segmentation, strokes: Array) -> Layers:
    def upright(voxels: Array) -> Array:
        turned, _ = scan.image.upright(voxels)
        return turned

    labels = None if scan.labels is None else upright(scan.labels)
    return Layers(upright(scan.image.voxels), upright(strokes), labels)
