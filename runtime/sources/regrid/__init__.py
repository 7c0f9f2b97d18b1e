"""From a file's grid to the study's."""
