"""CarpalKnee: knee flexion models and 3D carpal motion from fluoroscopy."""

__version__ = "0.2.0"
