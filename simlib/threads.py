"""Threads of BLAS change the last bits of a sum. So in any process, as in a job, it gets one."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded to be pinned.
from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[object]:
    """Pin the libraries loaded so far, and restore them afterwards."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """The search takes milliseconds, so it is repeated only when more has been imported."""
    return ThreadpoolController()
