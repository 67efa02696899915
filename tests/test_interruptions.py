"""A second thread and Ctrl-C get a clear error, and do no lasting damage."""

import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import roadtag
from roadtag import OrderError, kit

OURS = str(Path(roadtag.__file__).parent)
MAPS = ["grid:3", "grid:30"]


@pytest.mark.parametrize(
    "call",
    [
        lambda batch, _: batch.step(np.zeros((4, 10), int)),
        lambda batch, _: batch.reset(),
        lambda batch, _: batch.observe(),
        lambda batch, _: batch.sense(0, "red_0"),
        lambda batch, _: batch.copy(),
        lambda _, player: player.act_batch(),
    ],
    ids=["step", "reset", "observe", "sense", "copy", "player"],
)
def test_a_second_thread_is_refused_while_the_first_steps(call):
    inside, may_finish = threading.Event(), threading.Event()

    class Slow(kit.Part):
        def rule(self, games):
            inside.set()
            may_finish.wait(10)

    batch = roadtag.batch_env(map=MAPS, num_envs=4, seed=0, parts=[Slow])
    batch.reset()
    player = roadtag.player("idle", batch, "red")
    first = threading.Thread(target=batch.step, args=[np.zeros((4, 10), int)])
    first.start()
    assert inside.wait(120)
    try:
        with pytest.raises(OrderError, match="Another thread"):
            call(batch, player)
    finally:
        may_finish.set()
        first.join()
    call(batch, player)


def interrupted(call, line):
    """Raise KeyboardInterrupt at roadtag's `line`-th line. Returns whether it got that far."""
    count = 0

    def trace(frame, event, _):
        nonlocal count
        if not frame.f_code.co_filename.startswith(OURS) or frame.f_code.co_name == "guarded":
            return None
        count += event == "line"
        if count == line:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


def test_ctrl_c_anywhere_in_a_step_leaves_a_sound_batch_or_asks_for_a_reset():
    def new_batch():
        batch = roadtag.batch_env(map=MAPS, num_envs=6, max_cycles=2, record_games=range(6))
        batch.reset(seed=0)
        batch.step(actions)
        return batch

    actions, line, refusals = np.ones((6, 10), int), 1, 0
    new_batch().step(actions)  # Compiled before anything is interrupted.
    expected = new_batch().step(actions)
    while True:
        batch = new_batch()
        if not interrupted(lambda batch=batch: batch.step(actions), line):
            break
        try:
            for _ in range(3):
                assert np.abs(batch.step(actions).obs).max() <= 1
                assert all(batch.sense(game, "blue_4").neighbours for game in range(6))
        except OrderError as error:
            refusals += "did not finish. Call reset()" in str(error)
            assert refusals
        batch.reset(seed=0)
        batch.step(actions)
        assert np.array_equal(batch.step(actions).obs, expected.obs)
        assert batch.replay().steps == 2
        line += 1
    assert 10 < refusals < line
