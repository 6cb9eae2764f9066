"""What a page shows of a cell: its text, pictures and outputs, as blocks that can be kept in JSON."""

import base64
import re
from contextlib import suppress
from itertools import groupby
from typing import Literal, TypedDict

from nslab.grading.answers.cells import Output, SubmittedCell

MAX_PRINTED_CHARACTERS = 20_000

DATA_URI = re.compile(
    r"data:(?:image/[\w.+-]{1,30}|application/octet-stream)(?:;[\w=-]{1,30}){0,3};base64,"
    r"(?P<picture>[A-Za-z0-9+/=%\n]++(?=[\"')>])|[A-Za-z0-9+/=%]+)"  # wrapped lines must end at a delimiter
)
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_DIFFERS_BY_RUN = re.compile(
    r"\b0x[0-9a-fA-F]{6,}"  # an object's address
    r"|ipykernel_\d+\S*|<ipython-input-[\w-]+>"  # a cell's name, in a warning
    r"|(?<![\d.])[\d.]+ ?(?:[nµμm]?s|sec|seconds?|min|minutes?|it/s|s/it)\b"
    r"|(?<![\d:])\d+:\d\d(?::\d\d)?(?:\.\d+)?|\b\d{4}-\d\d-\d\d"
    r"|(?:\bid=\"|url\(#|href=\"#|#T_)[\w-]+"  # in an SVG, or a styled table
)
_SVG_STARTS = ("PHN2", "PD94")  # "<sv" and "<?x", in base 64

Kind = Literal["markdown", "plain", "code", "printed", "html", "picture"]


class Block(TypedDict):
    kind: Kind
    content: str
    """For a picture, its bytes in base 64."""
    attachments: dict[str, str]
    """The pictures that Markdown or HTML can refer to as `attachment:NAME`, in base 64."""


def block(kind: Kind, content: str) -> Block:
    return Block(kind=kind, content=content, attachments={})


def cell_blocks(cell: SubmittedCell, text: str) -> list[Block]:
    """`text` is the part of the cell's source to show. Its pictures and outputs are all shown."""
    if cell.cell_type in ("code", "raw"):
        source = _with_attachments("code" if cell.is_code else "plain", text, cell.attachments)
    else:
        source = _with_attachments("markdown", text, cell.attachments)
    sources = [source] if source["content"].strip() or source["attachments"] else []
    return sources + output_blocks(cell.outputs)


def output_blocks(outputs: list[Output]) -> list[Block]:
    """Each output in its richest form. Lines that were printed one after another make one block."""
    blocks = []
    for is_plain, run in groupby(outputs, key=_is_plain):
        if not is_plain:
            blocks += [_rich_block(output) for output in run]
            continue
        texts = [(output.error or output.text).removesuffix("\n") for output in run]
        printed = _as_a_terminal_shows("\n".join(texts))
        if printed.strip():
            blocks.append(block("printed", _shortened(printed)))
    return blocks


def lasting_part(blocks: list[Block]) -> list[str]:
    """The words and pictures, without white space or what differs each time that the same code is run."""
    words = []
    pictures = []
    for shown in blocks:
        if shown["kind"] == "picture":
            pictures.append(shown["content"])
        elif shown["kind"] in ("printed", "html"):
            words += _DIFFERS_BY_RUN.sub("", shown["content"]).split()
        else:
            words += shown["content"].split()
        pictures += shown["attachments"].values()
    return ["".join(words), *map(_lasting_picture, pictures)]


def is_reproducible(output: Block) -> bool:
    """Figures and printed lines are. The library reports on the run itself, as on a checkpoint, in HTML and SVG."""
    is_svg = output["kind"] == "picture" and output["content"].startswith(_SVG_STARTS)
    return output["kind"] != "html" and not is_svg


def _lasting_picture(picture: str) -> str:
    """An SVG is text, in which matplotlib puts the date and random ids."""
    if not picture.startswith(_SVG_STARTS):
        return picture
    with suppress(ValueError):
        return _DIFFERS_BY_RUN.sub("", base64.b64decode(picture).decode())
    return picture


def _is_plain(output: Output) -> bool:
    return not (output.picture or output.html or output.markdown)


def _rich_block(output: Output) -> Block:
    if output.picture:
        return block("picture", output.picture)
    if output.markdown:
        return _with_attachments("markdown", output.markdown, {})
    return _with_attachments("html", output.html, {})


def _with_attachments(kind: Kind, text: str, attached: dict[str, str]) -> Block:
    """Colab pastes a picture into the text itself. It becomes an attachment, as in Jupyter."""
    attachments = dict(attached)

    def attach(uri: re.Match[str]) -> str:
        name = f"pasted-picture-{len(attachments) + 1}"
        attachments[name] = "".join(uri["picture"].split())
        return f"attachment:{name}"

    return Block(kind=kind, content=DATA_URI.sub(attach, text), attachments=attachments)


def _as_a_terminal_shows(printed: str) -> str:
    """Without colour codes, and with only the last state of a progress bar."""
    lines = _TERMINAL_CODE.sub("", printed).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def _shortened(printed: str) -> str:
    excess = len(printed) - MAX_PRINTED_CHARACTERS
    if excess <= 0:
        return printed
    half = MAX_PRINTED_CHARACTERS // 2
    return f"{printed[:half]}\n[{excess:,} more characters of output are in the notebook]\n{printed[-half:]}"
