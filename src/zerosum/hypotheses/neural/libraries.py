"""The `neural` extra. Importing this says how to install it, if it is missing."""

from typing import Any

from zerosum.extras import require

jax: Any = require("jax", "neural")
jnp: Any = require("jax.numpy", "neural")
eqx: Any = require("equinox", "neural")
optax: Any = require("optax", "neural")

# JAX otherwise queues all of a CPU's work on one thread, so that play would wait for training.
jax.config.update("jax_cpu_enable_async_dispatch", False)
