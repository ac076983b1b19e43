"""Getting a model's weights from Hugging Face."""

from collections.abc import Generator
from pathlib import Path

from lobula.controllers.pretrained.catalogue import ModelUnavailable, Pretrained

FILE = "model.safetensors"


def copy_at_hand(model: Pretrained) -> Path | None:
    """The file that another program, or Lobula 0.2, left in Hugging Face's own cache."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(model.repository, FILE, revision=model.revision)
    return Path(found) if isinstance(found, str) else None


def download(model: Pretrained) -> Generator[bytes]:
    """One try, since the hub's own downloader keeps a job waiting while it tries again."""
    from huggingface_hub import constants, get_session, hf_hub_url
    from huggingface_hub.errors import OfflineModeIsEnabled

    address = hf_hub_url(model.repository, FILE, revision=model.revision)
    try:
        with get_session().stream(
            "GET", address, follow_redirects=True, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT
        ) as response:
            if response.is_success:
                yield from response.iter_bytes()
                return
            cause = f"the server answers {response.status_code}"
    except OfflineModeIsEnabled:
        cause = "HF_HUB_OFFLINE forbids it"
    except Exception:  # the hub and its transports each have their own
        cause = "the connection failed"
    raise ModelUnavailable(
        f"{model.title} cannot be downloaded ({cause}). Connect to the internet, or bring it in "
        "a folder and run `lobula models fetch --from FOLDER`."
    )
