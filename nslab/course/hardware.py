"""Naming the machine on which something was timed."""

import platform
import re
from pathlib import Path


def processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    details = cpuinfo.read_text(encoding="utf-8") if cpuinfo.exists() else ""
    model = re.search(r"model name\s*: (.+)", details)
    return model[1] if model else platform.processor() or platform.machine()
