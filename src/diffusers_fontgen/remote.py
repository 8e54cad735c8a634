"""Talking to the Hub, with its failures as one-line errors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .errors import FontgenError, InputError, first_line
from .files import StrPath


@contextmanager
def fetching(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Network errors are of the client's HTTP library, which changes between versions.
        raise InputError(
            f"{name} is not on this machine, and cannot be fetched from the Hub: {first_line(error)}"
        ) from error


@contextmanager
def _publishing(repo_id: str) -> Iterator[Any]:
    from huggingface_hub import HfApi

    try:
        yield HfApi()
    except Exception as error:  # Network errors are of the client's HTTP library, which changes between versions.
        raise FontgenError(f"cannot publish to {repo_id}: {first_line(error)}") from error


def prepare_repo(repo_id: str, private: bool, repo_type: str = "model") -> str:
    """Make the repo if need be, and return its full id."""
    with _publishing(repo_id) as api:
        full_id = api.create_repo(repo_id, private=private, repo_type=repo_type, exist_ok=True).repo_id
        is_private = api.repo_info(full_id, repo_type=repo_type).private
    if private and not is_private:
        raise InputError(f"{full_id} exists and is public; name another repo, or ask for a public upload")
    return full_id


def upload(
    folder: StrPath,
    repo_id: str,
    message: str,
    files: Sequence[str] = ("*",),
    leave_out: Sequence[str] = (),
    repo_type: str = "model",
) -> None:
    with _publishing(repo_id) as api:
        api.upload_folder(
            repo_id=repo_id,
            repo_type=repo_type,
            folder_path=str(folder),
            allow_patterns=list(files),
            ignore_patterns=["*.pyc", *leave_out],
            commit_message=message,
        )
