"""Ctrl-C, with no periodic save to fall back on."""

import json
import signal
import threading

import pytest
import torch

from nslab import training
from nslab.training import loop
from tests.support.tiny_training import same_weights, train


@pytest.fixture(autouse=True)
def pythons_own_handler(monkeypatch):
    monkeypatch.setattr(loop, "SAVE_SECONDS", 1e9)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.fixture
def press_at(monkeypatch):
    """Sends this process SIGINT in the middle of a step's update, where stopping would spoil the model."""

    def arrange(step, times=1):
        update = torch.optim.AdamW.step
        calls = []

        def interrupted(*arguments, **keywords):
            result = update(*arguments, **keywords)
            calls.append(None)
            for _ in range(times if len(calls) == step else 0):
                signal.raise_signal(signal.SIGINT)
            return result

        monkeypatch.setattr(torch.optim.AdamW, "step", interrupted)

    return arrange


def test_an_interrupt_finishes_its_step_saves_and_says_so_in_one_line(tmp_path, press_at):
    press_at(7)
    with pytest.raises(KeyboardInterrupt) as stop:
        train(tmp_path, name="parser")
    line = "parser: stopped at step 7 of 12. Run the same code again to go on from step 7, which is saved."
    assert stop.value._render_traceback_() == [line]
    resumed = train(tmp_path, name="parser")
    assert resumed.restored == 7 and same_weights(resumed, train())


def test_a_second_interrupt_stops_at_once_and_saves_no_half_made_step(tmp_path, press_at):
    press_at(7, times=2)
    with pytest.raises(KeyboardInterrupt, match="stopped at step 6 of 12, with no checkpoint"):
        train(tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_interrupt_in_the_last_step_still_stops_the_notebook(tmp_path, press_at):
    press_at(12)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path)
    assert train(tmp_path).restored == 12


def test_the_advice_is_true_of_a_fresh_run(tmp_path, press_at):
    press_at(3)
    with pytest.raises(KeyboardInterrupt, match="Turn `fresh` off"):
        train(tmp_path, fresh=True)


def test_training_works_outside_the_main_thread(tmp_path):
    runs = []
    thread = threading.Thread(target=lambda: runs.append(train(tmp_path)))
    thread.start()
    thread.join()
    assert len(runs[0].losses) == 12


@pytest.mark.parametrize(
    ("keep", "advice"), [(True, "go on from the 2 that are kept"), (False, "none is kept")]
)
def test_an_interrupted_sweep_says_what_is_kept(tmp_path, keep, advice):
    def experiment(seed):
        if seed == 2:
            signal.raise_signal(signal.SIGINT)
        return {}

    with pytest.raises(KeyboardInterrupt, match=f"after 2 of 5 runs.*{advice}"):
        training.sweep(experiment, {}, range(5), checkpoints=tmp_path if keep else None)


@pytest.mark.slow
def test_a_real_kernel_shows_one_line_and_a_new_one_goes_on():
    from jupyter_client.manager import start_new_kernel

    cell = """
import time, torch
from nslab.lab import Lab
lab = Lab("stopped")
def loss(model, x):
    time.sleep(0.01)
    print("stepping", flush=True)
    return model(x).square().sum()
lab.train("net", lambda: torch.nn.Linear(1, 1), [(torch.ones(1),)], loss, steps=100_000)
"""

    def run_and_interrupt():
        manager, client = start_new_kernel(startup_timeout=120)
        messages = []

        def watch(message):
            messages.append(message["content"])
            steps = sum(each.get("text", "").count("stepping") for each in messages)
            if steps >= 3 and {"pressed": True} not in messages:
                messages.append({"pressed": True})
                manager.interrupt_kernel()

        try:
            reply = client.execute_interactive(cell, output_hook=watch, timeout=240)
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)
        return reply["content"]["traceback"], json.dumps(messages)

    (line,), _ = run_and_interrupt()
    step = line.split("go on from step ")[1].split(",")[0]
    assert f"Resuming from a checkpoint at step {step}," in run_and_interrupt()[1]
