"""Which device is picked, and what a lab and `nslab doctor` say when a card does not work."""

import warnings

import pytest
import torch

from nslab.course.student import doctor
from nslab.errors import InputError
from nslab.lab import Lab
from nslab.training import device, pick_device
from tests.support.cuda_cards import cards_fixture  # noqa: F401


@pytest.mark.parametrize(
    ("names", "mps", "wanted", "picked"),
    [
        ([], False, "", "cpu"),
        ([], True, "", "cpu"),
        ([], True, " MPS ", "mps"),
        (["Tesla T4"], False, "", "cuda"),
        (["Tesla T4"], False, "cuda:0", "cuda:0"),
        (["Tesla T4", "Tesla T4"], False, "cuda:1", "cuda:1"),
        (["GTX 1080"], False, "", "cpu"),
        (["Tesla V100"], False, "", "cpu"),
        (["full A100"], False, "", "cpu"),
        (["GTX 1080", "Tesla T4"], False, "", "cuda:1"),
        (["Tesla T4", "Tesla V100"], False, "", "cuda"),
        (["Tesla V100", "Tesla V100", "Tesla T4"], False, "cuda", "cuda:2"),
    ],
)
def test_the_first_device_that_works_is_picked(cards, names, mps, wanted, picked):
    done = cards(*names, mps=mps, wanted=wanted)
    assert pick_device() == torch.device(picked)
    index = torch.device(picked).index
    assert done.current == ([index] if index else [])


@pytest.mark.parametrize(("wanted", "probed"), [("", [0]), ("cuda:1", [1]), ("cpu", [])])
def test_no_card_is_touched_needlessly(cards, wanted, probed):
    done = cards("Tesla T4", "Tesla T4", wanted=wanted)
    pick_device()
    pick_device()
    assert done.probed == probed


@pytest.mark.parametrize(
    ("names", "wanted", "error"),
    [
        (["GTX 1080"], "cuda", r"no kernels for the GTX 1080 \(compute capability 6.1\).*install a build"),
        (["GTX 1080", "Tesla T4"], "cuda:0", "no kernels for the GTX 1080"),
        (["Tesla V100"], "cuda", "recurrent layers cannot run on the Tesla V100"),
        (["full A100"], "cuda", "out of memory.*close other programs"),
        (["Tesla T4"], "cuda:1", "has only: cuda, cuda:0, cpu"),
        ([], "mps", "has only: cpu"),
    ],
)
def test_asking_for_a_device_that_does_not_work_is_an_error(cards, names, wanted, error):
    cards(*names, wanted=wanted)
    with pytest.raises(InputError, match=error):
        pick_device()


def test_a_card_is_tried_by_running_a_kernel_on_it():
    absent = torch.cuda.device_count()
    with pytest.raises((AssertionError, RuntimeError)):
        device._run_a_kernel(absent)


def test_torchs_own_warnings_of_an_old_card_are_hidden(cards, monkeypatch):
    def warnings_shown(hide):
        with warnings.catch_warnings(record=True, action="always") as shown:
            if hide:
                device.hide_card_warnings()
            torch.cuda._check_capability()
            torch.cuda._check_cubins()
            warnings.warn("something else", stacklevel=1)
        return [str(warning.message) for warning in shown]

    cards("GTX 1080")
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_90"])
    assert "GTX 1080" in warnings_shown(hide=False)[0]
    assert warnings_shown(hide=True) == ["something else"]


@pytest.mark.parametrize(("wanted", "notices"), [("", 1), ("cpu", 0)])
def test_a_lab_says_once_why_it_is_on_the_cpu(cards, capsys, wanted, notices):
    cards("GTX 1080", wanted=wanted)
    assert Lab("test").device.type == "cpu"
    shown, errors = capsys.readouterr()
    assert shown.count("no kernels for the GTX 1080") == notices
    assert "This machine has a GPU" not in shown and errors == ""


def test_the_full_profile_on_a_mac_points_to_its_gpu(cards, capsys):
    cards(mps=True)
    Lab("test", "full")
    assert "NSLAB_DEVICE=mps" in capsys.readouterr().out


def test_the_doctor_gives_the_cause_and_the_remedy(cards):
    cards("GTX 1080")
    diagnosis = doctor._device()
    assert diagnosis.state.startswith("CPU") and "no kernels for the GTX 1080" in diagnosis.state
    assert "install a build of torch" in diagnosis.remedy and "NSLAB_DEVICE=cpu" in diagnosis.remedy


@pytest.mark.parametrize(
    ("names", "options", "state"),
    [([], {"mps": True}, "NSLAB_DEVICE=mps"), (["GTX 1080"], {"wanted": "cpu"}, "CPU")],
)
def test_the_doctor_is_content_with_the_cpu(cards, names, options, state):
    cards(*names, **options)
    diagnosis = doctor._device()
    assert state in diagnosis.state and diagnosis.remedy == ""
