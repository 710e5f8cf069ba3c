"""Choosing Tenon and its device, the command, and a JAX that has changed."""

import json
import subprocess

import pytest
import tenon
from conftest import ROOT

SHOW = "import jax; print(jax.devices(), jax.numpy.arange(4.0).sum())"

# Without a view of the device's memory, and on a device that returns before it has finished.
ELSEWHERE = """
import jax, numpy as np
step = jax.jit(lambda x: jax.pure_callback(np.negative, x, x) * -2, donate_argnums=0)
x = jax.device_put(np.arange(6.0).reshape(2, 3).T[::-1])
kept = jax.device_put(x, may_alias=False)
print(step(step(x)).block_until_ready().tolist(), kept.sum(), x.is_deleted(), kept.device)
"""


def test_being_installed_changes_nothing(python):
    code = f"{SHOW}; print('libtenon' in open('/proc/self/maps').read())"
    done = python("-c", code, JAX_PLATFORMS=None)
    assert done.stdout == "[CpuDevice(id=0)] 6.0\nFalse\n" and "tenon" not in done.stderr.lower()


def test_the_platform_may_be_chosen_in_code_and_the_device_by_its_variable(python):
    code = f"import jax; jax.config.update('jax_platforms', 'tenon'); {SHOW}"
    done = python("-c", code, JAX_PLATFORMS=None, TENON_DEVICE="interp")
    assert done.stdout == "[TenonDevice(interp:0)] 6.0\n"


def test_the_users_choice_stays_as_it_was(python):
    code = "import jax; print(jax.devices('cpu'), jax.config.jax_platforms)"
    assert python("-c", code).stdout == "[CpuDevice(id=0)] tenon\n"


def test_an_unknown_device_lists_those_that_there_are(python):
    message = python("-c", SHOW, status=1, TENON_DEVICE="abacus").stderr.splitlines()[-1]
    assert "there is no device 'abacus'; the devices are: " in message and "cpu, interp" in message


@pytest.mark.parametrize(
    "module, name, feature",
    [
        ("debugging", "debug_print_p", "jax.debug.print"),
        ("callback", "emit_python_callback", "callbacks"),
        ("lax.linalg", "schur_p", "LAPACK's schur"),
    ],
)
def test_a_missing_private_name_costs_one_feature(python, module, name, feature):
    spoil = f"import jax._src.{module} as module; del module.{name}"
    done = python("-c", f"{spoil}; {SHOW}")
    assert done.stdout == "[TenonDevice(cpu:0)] 6.0\n"
    assert done.stderr.count("UserWarning") == 1 and f"does without {feature}," in done.stderr


def test_only_lowerings_for_tenon_go_without_the_dialects_of_kernels(python):
    if hasattr(pytest.importorskip("jax._src.interpreters.mlir"), "_thread_local_context"):
        pytest.skip("this JAX shares its contexts, so Tenon leaves them alone")
    code = """
import jax
traced = jax.jit(lambda x: x + 1).trace(1.0)
for platforms in ["tenon"], ["cpu"], ["tenon", "cpu"]:
    context = traced.lower(lowering_platforms=tuple(platforms)).compiler_ir().context
    print(*(context.is_registered_operation(name) for name in ("func.func", "arith.addf")))
"""
    assert python("-c", code).stdout == "True False\nTrue True\nTrue True\n"


def test_the_command_has_the_packages_version(python):
    version = (ROOT / "pyproject.toml").read_text().split('\nversion = "')[1].split('"')[0]
    assert version in python("-m", "tenon", "--version").stdout
    assert json.loads(python("-m", "tenon", "devices", "--json").stdout)


def test_a_new_backend_runs_jax(python, tmp_path):
    python("-m", "tenon", "new-backend", "abacus", "project")
    for words in ["-S", "project", "-B", "built"], ["--build", "built"]:
        subprocess.run(["cmake", *words], cwd=tmp_path, check=True, capture_output=True)
    device = {"TENON_DEVICE": "abacus", "TENON_PLUGIN_PATH": tmp_path / "built/plugins.d"}
    expected = "[[8.0, 20.0], [4.0, 16.0], [0.0, 12.0]] 15.0 True abacus:0\n"
    assert python("-c", ELSEWHERE, **device).stdout == expected
    last_line = python(ROOT / "examples/flax/train.py", **device).stdout.splitlines()[-1]
    assert "TenonDevice(abacus:0)" in last_line and float(last_line.split("%")[0]) > 95


@pytest.mark.parametrize("device", ["cuda:1", "rocm:0"])
def test_a_simulated_gpu_runs_jax(python, tmp_path, device):
    drivers = tenon.prefix() / "gpusim"
    if not drivers.exists():
        pytest.skip("the simulated drivers are in a build folder, and not in the package")
    variables = {"LD_LIBRARY_PATH": drivers, "TENON_CACHE_FOLDER": tmp_path, "TENON_DEVICE": device}
    expected = f"[[8.0, 20.0], [4.0, 16.0], [0.0, 12.0]] 15.0 True {device}\n"
    assert python("-c", ELSEWHERE, **variables).stdout == expected
