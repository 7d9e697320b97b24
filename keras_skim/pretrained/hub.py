"""Files of a model on the Hugging Face hub, or in a folder laid out the same way."""

from contextlib import nullcontext
from pathlib import Path

from keras_skim.errors import SkimError, checked_path
from keras_skim.terminal import note, silenced


class MissingFileError(SkimError):
    """The model exists, but has no such file."""


def hub_file(
    model: str, name: str, advice: str, revision: str | None = None, megabytes: int | None = None
) -> Path:
    """Return the path of a model's file, downloading it once.

    A name may end in `@REVISION`. `advice` ends any error. With `megabytes`, the user is told the
    size and shown the progress.
    """
    folder = checked_path(model)
    if folder.is_dir():
        if not (folder / name).is_file():
            raise MissingFileError(f"{model} has no {name}. {advice}")
        return folder / name

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    model, _, named = model.partition("@")
    revision = named or revision
    try:
        cached = try_to_load_from_cache(model, name, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        if cached is None:  # Anything else records that the hub has no such file.
            size = f" ({megabytes} MB)" if megabytes else ""
            note(f"Downloading {name} of {model}{size}, once")
            with nullcontext() if megabytes else silenced():
                return Path(hf_hub_download(model, name, revision=revision))
    except Exception as error:  # The hub's client passes on whatever its transport raises.
        # A mirror's plain 404 comes wrapped in the error for an unreachable hub.
        responses = (getattr(cause, "response", None) for cause in (error, error.__cause__))
        if not any(response is not None and response.status_code == 404 for response in responses):
            raise SkimError(
                f"Could not download {model} from the Hugging Face hub ({type(error).__name__}). "
                f"{advice}"
            ) from error
    raise MissingFileError(f"The Hugging Face hub has no {name} for {model}. {advice}")
