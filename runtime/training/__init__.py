"""Training: tasks, sampling, selection and exact resume."""
