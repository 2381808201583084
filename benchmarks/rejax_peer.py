"""rejax's TD3 reduced to DDPG, on its own Pendulum, mapped over seeds."""

from collections.abc import Callable
from typing import Any

import jax
import optax
from flax import linen
from rejax import TD3
from rejax.networks import DeterministicPolicy, QNetwork


def create_rejax_training(
    learner: dict[str, Any], run_count: int, env_count: int, steps: int
) -> Callable[[], Any]:
    """Return a function that trains all runs for `steps` each."""

    class Ddpg(TD3):
        @classmethod
        def create_agent(cls, config: Any, env: Any, env_params: Any) -> dict[str, Any]:
            """rejax's own method fixes the actor's size."""
            space, hidden = env.action_space(env_params), tuple(learner["hidden"])
            bounds = space.low, space.high
            return {
                "actor": DeterministicPolicy(space.shape[0], bounds, hidden, linen.relu),
                "critic": QNetwork(hidden, linen.relu),
            }

        def update_critic(self, ts: Any, minibatch: Any) -> Any:
            """TD3's own method needs two critics."""
            observations, actions, rewards, dones, next_observations = minibatch
            next_actions = self.actor.apply(ts.actor_target_params, next_observations)
            values = self.vmap_critic(ts.critic_target_params, next_observations, next_actions)
            targets = rewards + self.gamma * (1 - dones) * values[0]
            gradients = jax.grad(
                lambda params: optax.l2_loss(
                    self.vmap_critic(params, observations, actions)[0], targets
                ).mean()
            )(ts.critic_ts.params)
            return ts.replace(critic_ts=ts.critic_ts.apply_gradients(grads=gradients))

    algorithm = Ddpg.create(
        env="Pendulum-v1",
        num_critics=1,
        policy_delay=1,
        num_envs=env_count,
        num_epochs=env_count // learner["steps_per_update"],
        batch_size=learner["batch_size"],
        total_timesteps=steps,
        buffer_size=steps,
        fill_buffer=0,
        eval_freq=steps,
        skip_initial_evaluation=True,
    )

    def train_run(key: Any) -> Any:
        return algorithm.train(key)[0].actor_ts.params

    keys = jax.random.split(jax.random.PRNGKey(0), run_count)
    # One run is faster without the mapped axis.
    train, argument = (train_run, keys[0]) if run_count == 1 else (jax.vmap(train_run), keys)
    compiled = jax.jit(train).lower(argument).compile()
    return lambda: jax.block_until_ready(compiled(argument))
