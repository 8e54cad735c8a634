"""Compiled networks, other processes and sharding all draw what the plain path does."""

import copy
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from helpers import REFERENCES, outlines, picture, seeded, tiny_attr, tiny_sld

from diffusers_fontgen import build_font
from diffusers_fontgen.glyphs.charsets import named_set
from diffusers_fontgen.workflow import drawing
from diffusers_fontgen.workflow.finishing import finish
from diffusers_fontgen.workflow.hardware import Hardware
from diffusers_fontgen.workflow.job import Settings, find_model
from diffusers_fontgen.workflow.painter import Painter

needs_openvino = pytest.mark.skipif(not find_spec("openvino"), reason="OpenVINO is installed on x86-64 only")


def compile_in(dtype, pipeline):
    from diffusers_fontgen.workflow.compiling import compiled

    for model in pipeline.components.values():
        if isinstance(model, torch.nn.Module):
            model.requires_grad_(False)
    return compiled(pipeline, pipeline.encode_style(REFERENCES), replace(Hardware.choose("cpu"), dtype=dtype))


def draw(pipeline, text="九年岁在癸"):
    generators = [seeded(ord(char)) for char in text]
    return pipeline(text, REFERENCES, num_inference_steps=2, generator=generators, output_type="np").images


@needs_openvino
@pytest.mark.parametrize(("name", "denoiser"), [("sld", "unet"), ("attr", "denoiser")])
def test_a_compiled_pipeline_draws_the_same_without_torch(request, name, denoiser):
    pipeline, calls = copy.deepcopy(request.getfixturevalue(name)), []
    expected, fast = draw(pipeline), compile_in(torch.float32, pipeline)
    with getattr(pipeline, denoiser).register_forward_hook(lambda *_: calls.append(1)):
        assert np.abs(draw(fast) - expected).max() < 1e-2 and not calls


@needs_openvino
def test_compiled_glyphs_depend_on_neither_batch_nor_thread(sld, caplog):
    pipeline = copy.deepcopy(sld)
    fast = compile_in(Hardware.choose("cpu").dtype, pipeline)
    images = draw(fast)
    assert np.abs(images - draw(pipeline)).mean() < 0.003 and not caplog.records
    assert np.array_equal(draw(fast, "癸年"), images[[4, 1]])
    latents = torch.randn(6, 3, 8, 16, 16, generator=seeded())
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(fast.encode_glyphs, cells := [pipeline.decode_glyphs(batch) for batch in latents]))
    assert all(map(torch.equal, together, map(fast.encode_glyphs, cells)))


@needs_openvino
def test_networks_that_do_not_compile_still_draw(caplog, monkeypatch):
    pipeline = tiny_attr()
    # It is deprecated, and will go.
    monkeypatch.delattr(torch.jit, "trace")
    assert np.abs(draw(compile_in(torch.float32, pipeline)) - draw(pipeline)).max() < 1e-3
    assert caplog.text.count("did not compile") == 2


@needs_openvino
def test_a_long_job_compiles_even_when_resumed_but_a_redo_does_not(tmp_path, monkeypatch):
    def stop(stage, done, total):
        if stage == "drawing" and done:
            raise KeyboardInterrupt

    def build(chars, **options):
        build_font(REFERENCES, tmp_path / "Font.ttf", chars, tune=False, device="cpu", **{"progress": False} | options)

    compiled = []
    monkeypatch.setattr(drawing, "_LONG_JOB", 40)
    monkeypatch.setattr(Painter, "compile", lambda self: compiled.append(self.hardware.compiles))
    monkeypatch.setattr(Painter, "draw", lambda self, order: (order.sources, [0.0] * len(order.chars)))
    chars = named_set("gb2312")[:50]
    build(chars[:3])
    with pytest.raises(KeyboardInterrupt):
        build(chars, progress=stop)
    build(chars)
    build(chars, redo=chars[0])
    assert compiled == [False, True, True, False]


def test_only_the_bundled_architectures_are_compiled(tmp_path, sld, attr):
    for name, pipeline in {"sld": sld, "attr": attr, "tiny-sld": tiny_sld(), "tiny-attr": tiny_attr()}.items():
        pipeline.save_pretrained(tmp_path / name)
        assert find_model(Settings(model=tmp_path / name)).has_bundled_architecture == ("tiny" not in name)


def test_large_batches_are_traced_in_other_processes_alike():
    images = [np.roll(np.asarray(picture("永"), float), shift % 5) for shift in range(128)]
    attempts = Hardware.choose("cpu").map_python(finish, "九" * 128, images, [0.1] * 128)
    assert [a.glyph.png for a in attempts] == [finish("九", image, 0.1).glyph.png for image in images]


def test_two_processes_build_the_font_that_one_does(tmp_path):
    # Long enough to be compiled.
    chars = named_set("gb2312")[:210]
    words = ["diffusers_fontgen", "build", REFERENCES, "--chars", chars, "--no-tune", "--steps", "1", "--no-redraw"]
    words += ["--device", "cpu", "-o"]
    launch = ["accelerate.commands.launch", "--multi_gpu", "--num_processes", "2", "--main_process_port", "0"]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    one, two = os.environ.copy(), {**os.environ, "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": loopback}
    for start, environment, name in (([*launch, "-m"], two, "two.ttf"), ([], one, "one.ttf")):
        command = [sys.executable, "-m", *start, *words, tmp_path / name]
        result = subprocess.run(command, env=environment, check=True, capture_output=True, text=True)
        assert result.stdout.count("Wrote") == 1 and "did not compile" not in result.stderr
    assert outlines(tmp_path / "two.ttf", chars) == outlines(tmp_path / "one.ttf", chars)


@needs_openvino
def test_openvinos_telemetry_is_never_loaded(tmp_path):
    # A stand-in is found first, so that nothing can be sent even if this fails.
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('loaded')")
    for module, status in (("openvino", 1), ("diffusers_fontgen.workflow.compiling", 0)):
        assert subprocess.run([sys.executable, "-c", f"import {module}"], cwd=tmp_path).returncode == status
