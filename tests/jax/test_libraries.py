"""Libraries that people use, on Tenon and on JAX's CPU backend."""

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from conftest import ROOT
from numpyro import distributions
from numpyro.infer import MCMC, NUTS


def test_the_flax_example_learns(python):
    last_line = python(ROOT / "examples/flax/train.py").stdout.splitlines()[-1]
    assert "TenonDevice(cpu:0)" in last_line
    assert float(last_line.split("%")[0]) > 95


def test_a_diffrax_solve_and_its_gradient(agree):
    def predators_and_prey(time, y, rate):
        return jnp.stack([rate * y[0] - y[0] * y[1], y[0] * y[1] - 3 * y[1]])

    def solve(rate):
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(predators_and_prey),
            diffrax.Tsit5(),
            *(0, 5, 0.1, jnp.array([2.0, 1.0]), rate),
            saveat=diffrax.SaveAt(ts=jnp.linspace(0, 5, 20)),
            stepsize_controller=diffrax.PIDController(rtol=1e-9, atol=1e-9),
        )
        return solution.ys[-1, 0], solution.ys

    with jax.enable_x64():
        agree(lambda: jax.value_and_grad(solve, has_aux=True)(1.5), tolerance=1e-7)


def test_a_nuts_run(agree):
    rng = np.random.default_rng(0)
    x = rng.normal(size=40)
    y = 2 * x + 0.5 * rng.normal(size=40)

    def model():
        slope = numpyro.sample("slope", distributions.Normal(0, 5))
        noise = numpyro.sample("noise", distributions.HalfNormal(1))
        numpyro.sample("y", distributions.Normal(slope * x, noise), obs=y)

    # Rounding grows from draw to draw, so a chain is the same only if it is short and in f64.
    def sample():
        chain = MCMC(NUTS(model), num_warmup=30, num_samples=40, progress_bar=False)
        chain.run(jax.random.key(0))
        assert abs(chain.get_samples()["slope"].mean() - 2) < 0.3
        return chain.get_samples()

    with jax.enable_x64():
        agree(sample, tolerance=1e-5)
