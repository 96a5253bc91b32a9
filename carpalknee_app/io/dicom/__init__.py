"""DICOM files and folders."""
