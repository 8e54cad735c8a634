import pytest
from helpers import quiet
from hypothesis import settings
from loopback_hub import LoopbackHub

import diffusers_fontgen as fontgen

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sld():
    return quiet(fontgen.SLDFontPipeline.from_pretrained(fontgen.bundled("sld-font")))


@pytest.fixture(scope="session")
def attr():
    return quiet(fontgen.AttrGuidedFontPipeline.from_pretrained(fontgen.bundled("attr-guided-font")))


@pytest.fixture
def hub(tmp_path):
    with LoopbackHub(tmp_path) as server:
        yield server
