import os
import shutil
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
# Kernels check no bounds for users, so here all of them do. test_compilation.py runs them without.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
# Less optimisation compiles sooner. test_compilation.py also runs them fully optimised.
os.environ.setdefault("NUMBA_OPT", "1")
os.environ.setdefault("NUMBA_LOOP_VECTORIZE", "0")
os.environ["OMP_NUM_THREADS"] = "1"  # Two test processes share the cores.
os.environ["SDL_VIDEODRIVER"] = "dummy"  # No test opens a window on the real screen.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as driver:
        # Nothing but local files is wanted, so no name resolves.
        flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
        with driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags) as opened:
            yield opened


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    """No test may look up a real server, whatever a bug makes of a map's name."""

    def guarded(real, host, *args, **kwargs):
        assert host == "127.0.0.1", f"a test tried to reach {host}"
        return real(host, *args, **kwargs)

    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, partial(guarded, getattr(socket, name)))
