"""Principal components as they come."""

from pca_cli.core.methods import Method
from pca_cli.core.solvers.principal import principal_components

METHOD = Method("PCA", "PC", principal_components)
