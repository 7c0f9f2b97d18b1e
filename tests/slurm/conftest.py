import os

# `make test-slurm` starts a cluster and sets this. No other cluster is ever submitted to.
collect_ignore_glob = [] if "STUDYSPEC_TEST_CLUSTER" in os.environ else ["test_*.py"]
