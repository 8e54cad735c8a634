"""The weights and fonts that ship inside the package."""

from pathlib import Path

from ..errors import InputError

MODELS = ("sld-font", "attr-guided-font")
FONTS = Path(__file__).parent / "fonts"


def bundled(name: str) -> str:
    """The folder of a bundled model, for `from_pretrained`: "sld-font" or "attr-guided-font"."""
    if name not in MODELS:
        raise InputError(f"no bundled model is called {name!r}; there are {' and '.join(MODELS)}")
    return str(Path(__file__).parent / name)
