"""Arrays: their way to the device and back, donation, threads, and errors."""

import contextlib
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import serialize_executable

TYPES = """bool int2 int4 int8 int16 int32 int64 uint2 uint4 uint8 uint16 uint32 uint64 float16
    bfloat16 float32 float64 complex64 complex128 float8_e3m4 float8_e4m3 float8_e4m3fn
    float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu float4_e2m1fn"""

increment = jax.jit(lambda x: x + 1, donate_argnums=0)


@pytest.mark.parametrize("name", TYPES.split())
def test_each_type_goes_through_a_program(name):
    values = np.array([[1, 1, 2], [-2, 1, 4]]).astype(getattr(jnp, name))
    with jax.enable_x64():
        result = np.asarray(jax.jit(jnp.transpose)(values))
    assert result.dtype == values.dtype
    np.testing.assert_array_equal(result.astype(complex), values.T.astype(complex))


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.complex64])
def test_strided_arrays_arrive_whole(dtype):
    rng = np.random.default_rng(0)
    whole = rng.integers(200, size=(5, 37, 70)).astype(dtype)
    for _ in range(40):
        steps = rng.choice([1, 1, -1, 2, -3], 3)
        view = whole[tuple(slice(None, None, step) for step in steps)].transpose(rng.permutation(3))
        np.testing.assert_array_equal(jax.device_put(view), view)
    for view in np.broadcast_to(whole[0, 0], (3, 70)), whole[:0].T, whole[1, 2, 3]:
        np.testing.assert_array_equal(jax.device_put(view), view)


def test_an_aligned_array_is_shared_for_as_long_as_it_is_needed():
    room = np.zeros(1100, np.float32)
    host = room[-room.ctypes.data % 64 // 4 :][:1024]
    shared = jax.device_put(host)
    assert shared.unsafe_buffer_pointer() == host.ctypes.data
    assert jax.device_put(shared, may_alias=False).unsafe_buffer_pointer() != host.ctypes.data
    assert increment(shared).sum() == 1024 and not host.any()
    alive = weakref.ref(room)
    del room, host, shared
    jnp.zeros(1).block_until_ready()  # JAX lets go of Python's objects at its next call
    gc.collect()
    assert alive() is None


def test_a_result_is_viewed_in_place():
    result = jnp.arange(100.0)
    assert np.asarray(result).ctypes.data == result.unsafe_buffer_pointer()


def test_a_donated_array_becomes_the_result_and_then_raises():
    before = jnp.zeros(1000)
    address = before.unsafe_buffer_pointer()
    after = increment(before)
    assert after.unsafe_buffer_pointer() == address and after.sum() == 1000
    with pytest.raises(RuntimeError, match="deleted"):
        np.asarray(before)
    with pytest.raises((RuntimeError, ValueError), match="deleted"):
        increment(before)


def test_donation_leaves_a_view_alone():
    before = jnp.zeros(1000)
    view = np.asarray(before)
    assert increment(before).sum() == 1000
    assert before.is_deleted() and not view.any()


def test_an_array_donated_and_passed_again_is_refused_and_kept():
    x = jnp.ones(4)
    with pytest.raises((RuntimeError, ValueError), match="the same array is argument"):
        jax.jit(jnp.add, donate_argnums=1)(x, x)
    assert x.sum() == 4


def test_a_deleted_array_raises():
    x = jnp.ones(4)
    x.delete()
    with pytest.raises(RuntimeError, match="deleted"):
        jnp.sin(x)


@pytest.mark.parametrize("function", [jnp.outer, lambda x, y: jnp.sort(jnp.outer(x, y))[0, 0]])
def test_running_out_of_memory_raises_and_life_goes_on(function):
    x = jnp.ones(1 << 21)
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"RESOURCE_EXHAUSTED.* \d{14} bytes"):
        jax.jit(function)(x, x)
    assert x.sum() == 1 << 21


def test_an_error_arrives_with_its_message():
    call = jax.ffi.ffi_call("no_such_call", jax.ShapeDtypeStruct((), np.float32))
    with pytest.raises(RuntimeError, match=r"'no_such_call' is not supported.*test_arrays.py"):
        call(1.0)


def test_threads_compile_and_run_side_by_side():
    shared = jnp.ones((150, 150))
    step = jax.jit(lambda x, y: x + jnp.sort(y @ y) / 150, donate_argnums=0)

    def work(start):
        x = jax.jit(lambda: jnp.full((150, 150), float(start)))()
        for _ in range(20):
            x = step(x, shared)
        return np.unique(x).tolist()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(12))) == [[start + 20] for start in range(12)]


def test_an_executable_describes_itself_and_can_be_saved():
    x = jnp.ones((300, 300))
    compiled = jax.jit(lambda x: x + jnp.sort(x @ x), donate_argnums=0).lower(x).compile()
    memory = compiled.memory_analysis()
    sizes = memory.argument_size_in_bytes, memory.output_size_in_bytes, memory.alias_size_in_bytes
    assert sizes == (x.nbytes,) * 3 and memory.temp_size_in_bytes >= x.nbytes
    assert "f32[300,300]{1,0} dot(" in compiled.as_text()
    loaded = serialize_executable.deserialize_and_load(*serialize_executable.serialize(compiled))
    assert np.unique(loaded(x)) == 301


def test_jaxs_tools_get_an_answer_or_an_error():
    """For some functions, JAX ends the process if they are not implemented."""
    x = jnp.ones(2) + 1
    assert jax.profiler.device_memory_profile()
    executable = jax.jit(jnp.sin).lower(x).compile().runtime_executable()
    for thing in executable, x.device, x.device.client, x.device.default_memory():
        for name in dir(thing):
            if name.startswith(("_", "delete", "defragment", "live_buffers")):
                continue
            with contextlib.suppress(Exception):
                member = getattr(thing, name)
                repr(member() if callable(member) else member)
    assert executable.size_of_generated_code_in_bytes() == 0
