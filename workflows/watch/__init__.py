"""Live cameras and recorders' folders."""
