"""Tests the pytest plugin."""

import os
import subprocess
import sys
import sysconfig

import pytest

pytestmark = pytest.mark.framework


def test_a_marked_test_fails_if_its_compiled_calls_differ(binary, paddle_python, root, script, project):
    script(
        """
        import paddle
        import pytest

        @pytest.mark.compiled_equals_eager
        @pytest.mark.parametrize("divisor", [4, 7])
        def test_scaling(divisor):
            def scale(x):
                return x / divisor

            paddle.jit.to_static(scale, full_graph=True)(paddle.to_tensor([21.0], dtype="float64"))
        """,
        name="test_model.py",
    )
    # The framework's environment has no pytest, so it borrows ours.
    path = os.pathsep.join([str(root / "cli/python"), sysconfig.get_path("purelib")])
    plugins = {"PYTEST_PLUGINS": "conform_diff.plugin", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env = os.environ | plugins | {"PYTHONPATH": path, "CONFORM_BINARY": str(binary)}
    done = subprocess.run(
        [paddle_python, "-m", "pytest", "-q"], cwd=project, env=env, capture_output=True, text=True
    )
    assert "1 failed, 1 passed" in done.stdout, done.stdout + done.stderr
    assert "FAILED test_model.py::test_scaling[7]" in done.stdout
    assert "gives wrong values for result" in done.stdout


def test_the_plugin_loads_under_an_old_pluggy(root, script, project, tmp_path):
    """Debian 12 has these versions."""
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", tmp_path / "old"]
    subprocess.run([*install, "pytest==7.2.1", "pluggy==1.0.0"], check=True)
    script("def test_nothing_compiled():\n    assert 1 + 1 == 2\n", name="test_plain.py")
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(tmp_path / "old"), str(root / "cli/python")]),
        "PYTEST_PLUGINS": "conform_diff.plugin",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=project, env=env, capture_output=True, text=True
    )
    assert "pluggy-1.0.0" in done.stdout
    assert "1 passed" in done.stdout, done.stdout + done.stderr
