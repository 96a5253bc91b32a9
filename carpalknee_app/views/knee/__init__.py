"""What is shown of a knee."""
