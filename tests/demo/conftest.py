import pytest
from demo.driving import CHROMIUM, LAUNCH, Visitor, chromium, serving
from loopback_hub import LoopbackHub

SHORT_TUNING = "from diffusers_fontgen.adapters.recipes import Recipe; Recipe.step_count = lambda *_: 4\n"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def demo_hub(tmp_path_factory):
    with LoopbackHub(tmp_path_factory.mktemp("hub")) as hub:
        yield hub


@pytest.fixture(scope="module")
def server(browser, demo_hub):
    """It has a Hub token, as a Space's owner may have set, and must leave nothing behind."""
    (scratch := demo_hub.folder / "tmp").mkdir()
    with serving(SHORT_TUNING + LAUNCH, demo_hub.environment() | {"TMPDIR": str(scratch)}, demo_hub.folder) as server:
        yield server
    assert "Traceback" not in "".join(server.log), "".join(server.log)
    assert not list(scratch.glob("fontgen-demo-*")) and not list(scratch.glob("gradio/*"))


@pytest.fixture
def visit(browser, server):
    """Opens the page as a new visitor. None may meet a script error, or be sent to another host."""
    visitors = []

    def visit(**options):
        visitors.append(Visitor(browser, server.url, **options))
        return visitors[-1]

    yield visit
    for visitor in visitors:
        visitor.page.context.close()
        assert not visitor.errors
        assert not [url for url in visitor.requests if not url.startswith((server.url, "data:", "blob:"))]
