"""Progress, results, errors and cancelling, across the fork of a stand-in for ZeroGPU."""

import os
import sys
import time
from functools import partial
from importlib import import_module

import pytest
from demo.driving import STAND_IN

from diffusers_fontgen import FontgenError, InputError


@pytest.fixture
def zerogpu(monkeypatch):
    monkeypatch.syspath_prepend(STAND_IN)
    # Gradio's own import of that name may have found the clone's folder.
    sys.modules.pop("spaces", None)
    yield import_module("diffusers_fontgen.demo.zerogpu")
    del sys.modules["spaces"], sys.modules["diffusers_fontgen.demo.zerogpu"]


@pytest.fixture
def run(zerogpu):
    return lambda task, report: zerogpu.run_on_gpu(partial(task, tune=False), report, 1)


def start_a_helper(tune, progress):
    progress("drawing", 1, 2)
    helper = sys.modules["spaces"].forking.Process(target=int)
    helper.start()
    helper.join()
    return os.getpid(), helper.exitcode


def refuse(tune, progress):
    raise InputError("no such glyph")


def never_end(tune, progress):
    while True:
        progress("drawing", 0, 1)
        time.sleep(0.01)


def test_a_job_runs_in_the_forked_process_and_may_start_others(run):
    reports = []
    process, helper_status = run(start_a_helper, lambda *progress: reports.append(progress))
    assert process != os.getpid() and helper_status == 0 and reports == [("drawing", 1, 2)]


def test_its_error_comes_back_as_it_was(run):
    with pytest.raises(InputError, match="no such glyph"):
        run(refuse, print)


def test_cancelling_stops_it(run):
    def cancel(*progress):
        raise InterruptedError

    # The stand-in waits for its process, so this returns only if the job has ended.
    with pytest.raises(InterruptedError):
        run(never_end, cancel)


def test_a_spent_quota_is_told_to_the_visitor(zerogpu, run, monkeypatch):
    def spent(*arguments):
        raise zerogpu.gr.Error("You have exceeded your quota")

    monkeypatch.setattr(zerogpu, "_on_gpu", spent)
    with pytest.raises(FontgenError, match="exceeded your quota"):
        run(refuse, print)
