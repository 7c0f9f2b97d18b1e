"""What lies on disk: the workspace, its artifacts, and the reading of earlier formats."""
