"""The one decorator that turns a function into a Numba kernel."""

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

logger = logging.getLogger("shapecut")


class _CompileNotice(event.Listener):
    """Explains the pause of a first call, once a process. Cached kernels raise no event."""

    def __init__(self) -> None:
        self._given = False

    def on_start(self, started: event.Event) -> None:
        if not self._given and started.data["dispatcher"].__module__.startswith("shapecut."):
            self._given = True
            logger.warning("shapecut is compiling its kernels; later runs reuse them.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, fastmath: bool = False, inline: bool = False, borrows: bool = False
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None, /, *, fastmath: bool = False, inline: bool = False, borrows: bool = False
) -> Any:
    """Compile on first call, without the GIL, and cache wherever a folder is writable.

    `fastmath` allows reordered arithmetic but keeps NaN and infinity meaningful. `borrows`
    promises that the kernel allocates no array, and spares every call its reference counting.
    """
    if function is None:
        return functools.partial(kernel, fastmath=fastmath, inline=inline, borrows=borrows)
    compiler = functools.partial(
        cast(Any, numba.njit),
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc", "contract", "arcp", "nsz", "afn"} if fastmath else False,
        forceinline=inline,
        _nrt=not borrows,
    )
    try:
        return compiler(cache=True)(function)
    except RuntimeError:  # Numba found no writable cache folder.
        return compiler()(function)
