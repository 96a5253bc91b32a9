"""Segmenting a scan: three slice views, and a brush for each bone."""

import numpy as np
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QGridLayout, QLineEdit

from carpalknee_app.arrays import Array
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.importing import Importer, segmentation_at_stake
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.widgets import button, column, offer, row, text_label
from carpalknee_app.gui.models.slice_view import SliceView
from carpalknee_app.segmentation.brush import paint
from carpalknee_app.studies.study import ModelStudy
from carpalknee_app.views.colours import BONE_COLOURS
from carpalknee_app.volume.volume import Volume
from carpalknee_app.workflows import segmenting
from carpalknee_app.wrist.training.segmentation import STROKES, Segmentation

VOLUMES = "Volumes (*.nii *.nii.gz *.nrrd *.nhdr *.mha *.mhd *.hdr)"
LABEL_MAPS = "Label maps (*.seg.nrrd *.nrrd *.nii.gz *.nii *.mha)"
FIRST_SUBJECT = "Subject 1"
HINT = "Paint inside each bone in a few slices, and round them with Background, metacarpals included. Then grow."


class SegmentPanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs, importer: Importer) -> None:
        super().__init__(document, jobs)
        self._importer = importer
        self._image: Volume | None = None
        self._wet: Array | None = None  # the strokes, while the brush is down
        self.views = [SliceView(axis) for axis in (1, 0, 2)]
        self.brush = QComboBox()
        for label, name in enumerate(STROKES, 1):
            swatch = QPixmap(12, 12)
            swatch.fill(QColor(BONE_COLOURS[name]))
            self.brush.addItem(QIcon(swatch), name.capitalize(), label)
        self.brush.addItem("Eraser", 0)
        self.brush.setMaxVisibleItems(self.brush.count())
        self.brush_size = QDoubleSpinBox(suffix=" mm", decimals=1, minimum=0.5, maximum=30, value=3)
        self.brush_size.setToolTip("The brush's diameter, in mm")
        self.load_button = button(
            "Load scan…",
            "A CT or MRI volume of a wrist",
            self._load_file,
        )
        self.dicom_button = button(
            "DICOM folder…",
            "A CT or MRI series",
            self._load_folder,
        )
        self.strokes_button = button("Load strokes…", "Strokes that were drawn elsewhere", self._load_strokes)
        self.grow_button = button("Grow", "Grow the strokes into whole bones", self._grow)
        self.next_button = button("Next pose…", "Carry these labels to another scan of this wrist", self._carry)
        self.save_button = button("Save labels…", "As a label map", self._save)
        self.subject = QLineEdit(FIRST_SUBJECT)
        self.subject.setAccessibleName("Subject")
        self.add_button = button("Add to cohort", "Add this scan to the subject's, for training", self._add)
        self._hint = text_label()

        grid = QGridLayout()
        for place, view in enumerate(self.views):
            grid.addWidget(view, *divmod(place, 2))
            view.brushed.connect(lambda start, end, axis=view.axis: self._paint(axis, start, end))
            view.lifted.connect(self._lift)
        tools = column(
            row(self.load_button, self.dicom_button),
            row(self.brush, self.brush_size),
            row(self.strokes_button, self.grow_button),
            row(self.next_button, self.save_button),
            row(self.subject, self.add_button),
            self._hint,
        )
        tools.addStretch()
        grid.addLayout(tools, 1, 1)
        for line in (0, 1):
            grid.setRowStretch(line, 1)
            grid.setColumnStretch(line, 1)
        self.fill(grid, stretch=False)
        document.started_over.connect(lambda: self.subject.setText(FIRST_SUBJECT))
        self.refresh()

    @property
    def _scan(self) -> Segmentation | None:
        return self.document.research.segmentation if self.document.research else None

    def _load_file(self) -> None:
        if path := dialogs.choose_file(self, "Choose a scan", VOLUMES):
            self._importer.scan(path)

    def _load_folder(self) -> None:
        if path := dialogs.choose_folder(self, "Choose the folder of a series"):
            self._importer.scan(path)

    def refresh(self) -> None:
        scan = self._scan
        if scan and scan.image is not self._image:
            low, high = np.percentile(scan.image.voxels[::4, ::4, ::4], [1, 99.8])
            window = max(low, -300.0), max(high, low + 1)  # In CT, air is far darker than anything of interest.
            for view in self.views:
                view.set_scan(
                    *scan.image.upright(scan.image.voxels), window if window[0] < window[1] else (low, low + 1)
                )
        self._image = scan.image if scan else None
        self._show(scan.strokes if scan else None)
        for control in (self.strokes_button, self.brush, self.brush_size, self.grow_button):
            offer(control, "Load a scan first." * (scan is None))
        for finisher in (self.next_button, self.save_button, self.subject, self.add_button):
            offer(finisher, "Paint strokes and grow them first." * (scan is None or scan.labels is None))
        self._hint.setText(f"{scan.name}. {HINT}" if scan else "Load a scan of a wrist to segment it.")

    def _show(self, strokes: Array | None) -> None:
        scan, layers = self._scan, None
        if scan and strokes is not None:
            upright = scan.image.upright
            layers = (
                upright(scan.image.voxels)[0],
                upright(strokes)[0],
                None if scan.labels is None else upright(scan.labels)[0],
            )
        for view in self.views:
            view.set_layers(layers)

    def _paint(self, axis: int, start: Array, end: Array) -> None:
        if scan := self._scan:
            self._wet = scan.strokes.copy() if self._wet is None else self._wet
            paint(
                *scan.image.upright(self._wet), axis, start, end, self.brush_size.value() / 2, self.brush.currentData()
            )
            self._show(self._wet)

    def _lift(self) -> None:
        strokes, self._wet = self._wet, None
        if strokes is not None:
            self.edit(segmenting.set_strokes, strokes)

    def _load_strokes(self) -> None:
        if path := dialogs.choose_file(self, "Choose the strokes", LABEL_MAPS):
            drops = "strokes" if segmenting.segmentation_of(self.document.project).strokes.any() else ""
            self.run_step("Reading the strokes", lambda project, _: segmenting.load_strokes(project, path), drops=drops)

    def _grow(self) -> None:
        self.run_step(
            "Growing",
            lambda project, progress: segmenting.find_surfaces(segmenting.grow_strokes(project, progress), progress),
        )

    def _carry(self) -> None:
        if path := dialogs.choose_file(self, "Choose another scan of this wrist", VOLUMES):
            self.run_step(
                "Carrying the labels",
                lambda project, progress: segmenting.find_surfaces(
                    segmenting.segment_like(project, path, progress), progress
                ),
                drops=segmentation_at_stake(self.document.research or ModelStudy()),
            )

    def _save(self) -> None:
        if path := dialogs.choose_new_file(self, "Save the labels", LABEL_MAPS, "seg.nrrd"):
            project = self.document.project
            self.jobs.start("Saving", lambda _: segmenting.save_labels(project, path))

    def _add(self) -> None:
        subject = self.subject.text().strip() or "Subject"
        self.run_step("Adding the scan", lambda project, _: segmenting.add_to_cohort(project, subject))
