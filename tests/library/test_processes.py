"""The store stays whole when commands are killed, and when they run at once."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from findling.client import Example, open_library
from tests.library import toys


def command(*arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "tests.library.command", *arguments],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def run_until_killed(process, step):
    print(step, file=process.stdin, flush=True)
    status = int(process.stdout.readline())
    assert status in (0, -signal.SIGKILL)
    return status != 0


def found_from_the_pictures_alone(library, home, *seeds):
    for kind in ("enrolled", "models"):
        shutil.rmtree(home / "blobs" / kind)
    return library.finder("shop").find(toys.shelf(*seeds)).objects.tolist()


def test_a_kill_at_any_step_leaves_the_old_catalog_or_the_new(library, store, home):
    outcomes = []
    with command("die") as process:
        for step in itertools.count():
            library.add("shop", Example(toys.tile(0), "mug", "front"))
            killed = run_until_killed(process, step)
            result = library.finder("shop").find(toys.shelf(0, 1, 2))
            outcomes.append([(detection.object, detection.box.x) for detection in result])
            assert found_from_the_pictures_alone(library, home, 0, 1, 2) == result.objects.tolist()
            with store.database.locked() as connection:  # As if the dead command's lease had ended.
                connection.exec_driver_sql("DELETE FROM holds")
            for draft in home.glob("blobs/*/*#*"):  # And for what another thread was writing.
                os.utime(draft, (0, 0))
            library.remove("shop")
            assert not list(home.glob("blobs/*/*"))
            if not killed:
                break
    assert len(outcomes) > 15
    assert [state for state, _ in itertools.groupby(outcomes)] == [[("mug", 10)], [("mug", 40), ("tin", 70)]]


def test_a_kill_while_the_tables_are_made_leaves_none_half_made(home, work):
    with command("die") as process:
        assert run_until_killed(process, 1)
    with open_library(route=toys.ROUTE) as library:
        assert len(library.add("shop", Example(toys.tile(0), "mug")).added) == 1


def test_commands_at_once_on_a_new_store_lose_nothing(home, work):
    with ExitStack() as stack:
        processes = [stack.enter_context(command("churn", name)) for name in "abc"]
        assert [process.stdout.readline() for process in processes] == ["ready\n"] * 3
        for process in processes:
            process.stdin.close()
        assert [process.wait() for process in processes] == [0] * 3
    with open_library(route=toys.ROUTE) as library:
        assert library.catalogs() == [("shop", 12, 12, 24)]
        assert sorted(found_from_the_pictures_alone(library, home, 3, 9)) == ["a3", "b3", "c3"]
        library.remove("shop")
    assert not list(home.glob("blobs/*/*"))
