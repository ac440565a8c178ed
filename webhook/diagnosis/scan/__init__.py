"""The workloads that already exist, judged as if they were applied anew."""
