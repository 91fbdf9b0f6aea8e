"""Exact, streaming principal component analysis of tables."""

from typing import TYPE_CHECKING, Any

from pca_cli.core.errors import PcaError, PcaWarning

if TYPE_CHECKING:
    from pca_cli.api import Model, fit, load

__all__ = ["Model", "PcaError", "PcaWarning", "fit", "load"]
__version__ = "0.2.0"


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    # The command imports this package too, and must start without pandas.
    if name in __all__:
        from pca_cli import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
