"""The files under `results/<study>/`."""
