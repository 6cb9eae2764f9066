"""Pretrained Transformers, by their names on Hugging Face or from a folder."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from nslab.data import hub
from nslab.data.cache import real_or_none
from nslab.data.downloads.failures import DataFault, DataUnavailable
from nslab.errors import require_one_of

HEADS = {
    "causal": "AutoModelForCausalLM",
    "masked": "AutoModelForMaskedLM",
    "reader": "AutoModelForQuestionAnswering",
    "encoder": "AutoModel",
}


@dataclass(frozen=True, repr=False)
class Pretrained:
    """A frozen float32 model from the transformers library, with its tokenizer."""

    title: str
    model: Any
    tokenizer: Any

    @property
    def size(self) -> int:
        """The number of parameters."""
        return sum(parameter.numel() for parameter in self.model.parameters())

    def __repr__(self) -> str:
        return f"<{self.title}: {self.size:,} parameters>"


def load_pretrained(
    name: str | Path,
    head: str,
    data: str = "auto",
    *,
    device: torch.device | str = "cpu",
    otherwise: str = "the cells that need it are skipped",
) -> Pretrained | None:
    """The model with one of `HEADS` on it, or None if `data` calls for doing without, which `otherwise` describes."""
    require_one_of("the head", head, HEADS)
    folder = Path(name).expanduser()
    source: Path | str
    if folder.is_dir():
        source = folder
        key = folder.resolve().name
        provenance = "from a folder"
    else:
        source = key = str(name)
        provenance = f"{name}, from Hugging Face"
    if key in hub.MODELS:
        provenance += f"; licence: {hub.MODELS[key].licence}"
    title = hub.title_of(key)

    def load() -> Pretrained:
        model, tokenizer = _load(source, head)
        frozen = model.to(device).eval().requires_grad_(False)
        return Pretrained(title, frozen, tokenizer)

    return real_or_none(load, data, key, title, f"a real model ({provenance})", otherwise)


def _load(source: Path | str, head: str) -> tuple[Any, Any]:
    """The model and its tokenizer, from a folder or by a name on the hub."""
    try:
        import transformers
    except ImportError:
        raise DataUnavailable("an optional package is missing; run `pip install transformers`") from None
    if isinstance(source, Path):
        folder = source
        remedy = ""
    else:
        folder = hub.fetch_model(source)
        remedy = f"; if it is damaged, delete {folder}"
    with _quiet_transformers(), torch.random.fork_rng(devices=[]):
        try:
            model, report = getattr(transformers, HEADS[head]).from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                use_kernels=False,  # or it would fetch compiled code from the hub
                trust_remote_code=False,
                output_loading_info=True,
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        except Exception as error:  # transformers, tokenizers and safetensors each have their own
            first_line = str(error).partition("\n")[0]
            raise DataFault(f"cannot load {source} as a {head} model: {first_line}{remedy}") from None
    untrained = sorted(key for key in report["missing_keys"] if not key.startswith("pooler."))
    if untrained:
        raise DataFault(f"{source} is not a {head} model: it has no weights for {untrained[0]}")
    return model, tokenizer


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """Keep the library's progress bars and loading reports off stderr, and then put its settings back."""
    from transformers.utils import logging as settings

    level = settings.get_verbosity()
    had_bars = settings.is_progress_bar_enabled()
    with warnings.catch_warnings(action="ignore"):
        settings.set_verbosity(logging.CRITICAL)
        settings.disable_progress_bar()
        try:
            yield
        finally:
            settings.set_verbosity(level)
            if had_bars:
                settings.enable_progress_bar()
