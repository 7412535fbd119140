# SPDX-License-Identifier: MIT
"""The checks of strict mode, as the engine's table lists them."""

import re

from ..files import ROOT

TABLE = ROOT / "engine/debug/check/table.h"


def ids() -> list[str]:
    return re.findall(r'^CHECK\(\s*\w+,\s*"([^"]+)"', TABLE.read_text(), re.M)
