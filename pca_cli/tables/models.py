"""Loading and saving models."""

import io

from pca_cli.core import archive
from pca_cli.core.errors import UsageError, failing_as
from pca_cli.core.model import Model
from pca_cli.tables.formats import is_address, is_model, shown
from pca_cli.tables.remote import Remote
from pca_cli.tables.write.files import Version, whole_file


def load_model(path: str) -> Model:
    if is_address(path):
        remote = Remote.of(path)
        data = remote.read(0, remote.size) if remote.has_ranges() else remote.once()(-1)
        return archive.read(io.BytesIO(data), shown(path))
    with failing_as(f"cannot read {path}"), open(path, "rb") as file:
        return archive.read(file, path)


def check_model_path(path: str) -> None:
    if not is_model(path):
        raise UsageError(
            f"a model's name must end in .npz, and {shown(path)} does not.", "For scores, use pca transform."
        )


def save_model(model: Model, path: str, was: Version | None = None) -> None:
    check_model_path(path)
    with whole_file(path, was=was) as file:
        archive.write(model, file)
