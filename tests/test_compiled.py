import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp
from types import FunctionType

import numba
import pytest

from simfair.compiled import jit, pointer
from simfair.strategies.two_level import discounted

STEP = "from simfair.compiled import inner\n\n@inner\ndef step():\n    return {}\n"
KERNEL = "from simfair.compiled import jit\nfrom step import step\n\n@jit\ndef kernel():\n    return step()\n"
CALL = "from kernel import kernel; print(kernel(), sum(kernel.stats.cache_hits.values()))"


def test_a_cached_kernel_is_compiled_again_when_a_step_in_another_file_changes(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    printed = []
    for value in (1, 1, 20):
        (tmp_path / "step.py").write_text(STEP.format(value))
        printed.append(subprocess.check_output([sys.executable, "-c", CALL], cwd=tmp_path, text=True).split())
    assert printed == [["1", "0"], ["1", "1"], ["20", "0"]]


@pytest.mark.parametrize(("suffix", "share"), [("nbi", 0), ("nbi", 0.5), ("nbc", 0.5)])
def test_a_cache_file_cut_short_is_made_again(tmp_path, monkeypatch, suffix, share):
    def copy():
        """A function that has only the disk to remember by."""
        return FunctionType(discounted.__code__, discounted.__globals__)

    for compile_ in (jit, lambda function: pointer(function, "float64(float64, float64, float64)").ctypes):
        monkeypatch.setattr(numba.config, "CACHE_DIR", mkdtemp(dir=tmp_path))
        compile_(copy())(1, 3, 1)
        (file,) = Path(numba.config.CACHE_DIR).rglob(f"*.{suffix}")
        cut = file.read_bytes()[: int(share * file.stat().st_size)]
        file.write_bytes(cut)
        assert compile_(copy())(1, 3, 1) == 0.25
        assert file.stat().st_size > len(cut)
