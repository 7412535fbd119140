# SPDX-License-Identifier: MIT
"""Run the tests that are named, as MODULE[.CLASS[.METHOD]], and print TAP."""

import sys
import unittest
from pathlib import Path

from pycotap import LogMode, TAPTestRunner

sys.path.append(str(Path(__file__).resolve().parents[2] / "scripts"))
tests = unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:])
runner = TAPTestRunner(message_log=LogMode.LogToError,
                       test_output_log=LogMode.LogToError)
sys.exit(not runner.run(tests).wasSuccessful())
