"""`ExitNetwork` as a policy of sb3-contrib's MaskablePPO."""

from typing import Any, cast

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from roadtag.engine.observations.layout import Layout
from roadtag.errors import SettingsError, unknown
from roadtag.policies.learned import are_masks
from roadtag.training.network import FORBIDDEN, ExitNetwork

_SB3_OPTIONS = "optimizer_class", "optimizer_kwargs"
_SB3_ARGUMENTS = "observation_space", "action_space", "lr_schedule"


class _Heads(nn.Module):
    """Stands where SB3 expects its MLP extractor, and returns finished scores and values."""

    def __init__(self, network: ExitNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor) -> Any:
        return self.network(observations)[:2]

    def forward_actor(self, observations: Tensor) -> Any:
        return self.network(observations)[0]

    def forward_critic(self, observations: Tensor) -> Any:
        return self.network(observations)[1]


class ExitPolicy(MaskableActorCriticPolicy):
    """The network of `roadtag train`, as a policy for sb3-contrib's MaskablePPO.

    Use it as `MaskablePPO(ExitPolicy, env, policy_kwargs={"layout": env.layout})`.

    Args:
        *args: The spaces and the learning rate's schedule, which SB3 passes.
        layout: The observation's layout, `env.layout`.
        width: The size of the network's hidden layers.
        **kwargs: SB3's `optimizer_class` and `optimizer_kwargs`.

    Raises:
        SettingsError: It is given an option of SB3's MLP, such as `net_arch`, or observations
            that a wrapper has rescaled or stacked. It reads angles and metres from them.
    """

    def __init__(self, *args: Any, layout: Layout, width: int = 64, **kwargs: Any) -> None:
        for name in sorted(kwargs.keys() - {*_SB3_ARGUMENTS, *_SB3_OPTIONS}):
            choices = ["layout", "width", *_SB3_OPTIONS]
            raise SettingsError(unknown("option of ExitPolicy", name, choices))
        self._layout, self._width = layout, width
        super().__init__(*args, **kwargs)

    @property
    def network(self) -> ExitNetwork:
        """The network itself."""
        return cast("_Heads", self.mlp_extractor).network

    def _build(self, lr_schedule: Schedule) -> None:
        if self.observation_space.shape != (self._layout.size,):
            raise SettingsError(
                f"ExitPolicy reads {self._layout}, but the env gives {self.observation_space}."
            )
        heads: Any = _Heads(ExitNetwork(self._layout, self._width))
        self.mlp_extractor = heads
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        options: dict[str, Any] = {"lr": lr_schedule(1)} | self.optimizer_kwargs
        if self.optimizer_class is torch.optim.Adam and options.keys() <= {"lr", "eps"}:
            options["fused"] = True  # This is quicker, but some other options rule it out.
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        saved = super()._get_constructor_parameters()
        own = {"layout": self._layout, "width": self._width}
        return {name: saved[name] for name in (*_SB3_ARGUMENTS, *_SB3_OPTIONS)} | own

    def _require_unscaled(self, obs: Any) -> None:
        if not are_masks(obs[:, self._layout["action_mask"]]):
            raise SettingsError(
                "ExitPolicy reads angles, distances and the mask from the observations, and "
                "these have been rescaled. Use VecNormalize(env, norm_obs=False)."
            )

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        """The distribution over actions, which `predict` draws from."""
        self._require_unscaled(obs)
        return super().get_distribution(obs, action_masks)

    # Training bypasses SB3's masked distribution, which would take a tenth of the time.

    def _log_probs(self, obs: Tensor, action_masks: Any) -> tuple[Tensor, Tensor]:
        logits, values = self.mlp_extractor(obs)
        if action_masks is not None:  # A wrapper may forbid more than the game does.
            masks = torch.as_tensor(action_masks, device=logits.device).reshape(logits.shape)
            logits = logits.masked_fill(masks == 0, FORBIDDEN)
        return logits.log_softmax(1), values

    def forward(self, obs: Tensor, deterministic: bool = False, action_masks: Any = None) -> Any:
        """Actions, values and log-probabilities."""
        self._require_unscaled(obs)
        log_probs, values = self._log_probs(obs, action_masks)
        scores = log_probs
        if not deterministic:  # The Gumbel-max trick: with this noise, the argmax is a sample.
            scores = scores - torch.empty_like(scores).uniform_(1e-10).log_().neg_().log_()
        actions = scores.argmax(1)
        return actions, values, log_probs.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(self, obs: Tensor, actions: Tensor, action_masks: Any = None) -> Any:
        """Values, the actions' log-probabilities, and entropies."""
        log_probs, values = self._log_probs(obs, action_masks)
        entropy = -(log_probs.softmax(1) * log_probs).sum(1)
        return values, log_probs.gather(1, actions[:, None])[:, 0], entropy
