"""Matrix products on one thread."""

from functools import cache
from threading import Lock
from typing import Any

from numpy.typing import NDArray

_limiting = Lock()


def product(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    """`left @ right` on one thread.

    The matrices are small, and idle BLAS threads spin on the cores that other notes need, which halves a run's speed.
    """
    with _limiting, _controller().limit(limits=1, user_api="blas"):
        result: NDArray[Any] = left @ right
    return result


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
