"""Put a bundled model on the Hub."""

from huggingface_hub import HfApi
from huggingface_hub.errors import HfHubHTTPError

from ..errors import FontgenError, first_line
from ..pretrained import bundled


def publish_model(name: str, repo_id: str, private: bool = False) -> str:
    """Upload the model with its card, and return the repo's address."""
    folder, api = bundled(name), HfApi()
    try:
        repo = api.create_repo(repo_id, private=private, exist_ok=True)
        api.upload_folder(
            repo_id=repo.repo_id, folder_path=folder, ignore_patterns=["*.pyc"], commit_message=f"Add {name}"
        )
    except (OSError, ValueError, HfHubHTTPError) as error:
        raise FontgenError(f"cannot publish to {repo_id}: {first_line(error)}") from error
    return str(repo)
