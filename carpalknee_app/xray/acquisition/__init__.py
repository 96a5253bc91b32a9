"""What the X-ray machine gives: the frames, the camera and its calibration."""
