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
from nslab.data.cache import DataUnavailable, real_or_none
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
    local = folder.is_dir()
    key = folder.resolve().name if local else str(name)
    title, source = hub.title_of(key), "from a folder" if local else f"{name}, from Hugging Face"
    licence = f"; licence: {hub.MODELS[key].licence}" if key in hub.MODELS else ""

    def load() -> Pretrained:
        model, tokenizer = _load(folder if local else key, head)
        return Pretrained(title, model.to(device).eval().requires_grad_(False), tokenizer)

    return real_or_none(load, data, key, title, f"a real model ({source}{licence})", otherwise)


def _load(source: str | Path, head: str) -> tuple[Any, Any]:
    try:
        import transformers
    except ImportError:
        raise DataUnavailable("an optional package is missing; run `pip install transformers`") from None
    folder = source if isinstance(source, Path) else hub.fetch_model(source)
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
            remedy = (
                ""
                if isinstance(source, Path)
                else "; if it is damaged, delete its folder in Hugging Face's cache"
            )
            cause = str(error).partition("\n")[0]
            raise DataUnavailable(f"cannot load {source} as a {head} model: {cause}{remedy}") from None
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise DataUnavailable(f"{source} is not a {head} model: it has no weights for {missing[0]}")
    return model, tokenizer


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """Keep the library's progress bars and loading reports off stderr, and then put its settings back."""
    from transformers.utils import logging as settings

    level, had_bars = settings.get_verbosity(), settings.is_progress_bar_enabled()
    with warnings.catch_warnings(action="ignore"):
        settings.set_verbosity(logging.CRITICAL)
        settings.disable_progress_bar()
        try:
            yield
        finally:
            settings.set_verbosity(level)
            if had_bars:
                settings.enable_progress_bar()
