import os
import socket
from functools import partial
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent
# Compiled kernels are keyed on a hash of the source, so this folder is safe to keep between runs.
os.environ.setdefault("ROADTAG_CACHE", str(ROOT / "build" / "test-cache"))
# Building an RLlib Algorithm would start Ray, which looks up cloud metadata and public addresses.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
os.environ["OMP_NUM_THREADS"] = "1"  # Two test processes share the cores.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    """No test may look up a real server, whatever a bug makes of a map's name."""

    def guarded(real, host, *args, **kwargs):
        assert host == "127.0.0.1", f"a test tried to reach {host}"
        return real(host, *args, **kwargs)

    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, partial(guarded, getattr(socket, name)))
