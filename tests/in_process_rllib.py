"""RLlib's real env runner and PPO learner, joined without Ray, which the tests never start."""

from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner


class InProcessAlgorithm:
    """The part of an Algorithm that training/train_rllib.py uses."""

    def __init__(self, config):
        config.validate()
        self.config, self.runner = config, MultiAgentEnvRunner(config)
        spaces = self.runner.get_spaces()
        self.learner = config.learner_class(
            config=config, module_spec=config.get_multi_rl_module_spec(spaces=spaces)
        )
        self.learner.build()
        self._share_weights()

    def _share_weights(self):
        self.runner.module.set_state(self.learner.module.get_state(inference_only=True))

    def train(self):
        config = self.config
        self.episodes = self.runner.sample(num_timesteps=config.total_train_batch_size)
        self.losses = self.learner.update(
            episodes=self.episodes,
            timesteps={"num_env_steps_sampled_lifetime": 0},
            num_epochs=config.num_epochs,
            minibatch_size=config.minibatch_size,
        )
        self._share_weights()
        return {"env_runners": self.runner.get_metrics()}

    def get_module(self, name):
        return self.runner.module[name]

    def stop(self):
        self.runner.stop()
