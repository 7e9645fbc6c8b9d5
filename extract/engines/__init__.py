"""Running a backbone as fast as the hardware allows."""
