"""From names to the things that they mean. What cannot be resolved is reported and skipped."""
