"""The assay command, and its pytest plugin."""
