"""What is shown of a wrist, and of a wrist model."""
