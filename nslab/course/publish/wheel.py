"""A wheel of the nslab that is running, for machines that cannot fetch it. It has no notebooks or solutions."""

import base64
import hashlib
import io
import zipfile
from importlib import metadata
from pathlib import Path

import nslab


def wheel() -> tuple[str, bytes]:
    """The file's name and content. It is packed from the installed package, so it needs no checkout."""
    package, info = Path(nslab.__path__[0]), f"nslab-{nslab.__version__}.dist-info"
    files = {
        path.relative_to(package.parent).as_posix(): path.read_bytes()
        for path in sorted(package.rglob("*"))
        if path.is_file() and not {"__pycache__", "bundled"} & {*path.relative_to(package).parts}
    }
    core = [line for line in metadata.requires("nslab") or () if "extra ==" not in line]
    about = [
        "Metadata-Version: 2.1",
        "Name: nslab",
        f"Version: {nslab.__version__}",
        "Requires-Python: >=3.11",
    ]
    texts = {
        "METADATA": [*about, *(f"Requires-Dist: {line}" for line in core)],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: nslab", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": ["[console_scripts]", "nslab = nslab.cli:main"],
    }
    files |= {f"{info}/{name}": ("\n".join(lines) + "\n").encode() for name, lines in texts.items()}
    record = "".join(f"{name},sha256={_checksum(data)},{len(data)}\n" for name, data in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return f"nslab-{nslab.__version__}-py3-none-any.whl", buffer.getvalue()


def _checksum(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
