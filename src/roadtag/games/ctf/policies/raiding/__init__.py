"""`pincer` and `adaptive`, which share one kernel. See policy.py."""
