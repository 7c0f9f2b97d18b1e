"""Running a plan: keys, steps, consultations and the final test."""
