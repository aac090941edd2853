"""Agreement with an oracle: in outputs, exceptions and gradients.

It works on plain Python values, numpy arrays and torch tensors, and needs neither library to be installed.
"""

from caughtby.testing.oracle.agreement import assert_agree, assert_agree_on_all
from caughtby.testing.oracle.closeness import Tolerance, assert_close

__all__ = ["Tolerance", "assert_agree", "assert_agree_on_all", "assert_close"]
