"""`ExitNetwork` as a policy of sb3-contrib's MaskablePPO."""

from typing import Any, cast

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from roadtag.engine.layout import Layout
from roadtag.training.network import ExitNetwork


class _Heads(nn.Module):
    """Stands where SB3 expects its MLP extractor, and returns finished scores and values."""

    def __init__(self, network: ExitNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor) -> Any:
        return self.network(observations)

    def forward_actor(self, observations: Tensor) -> Any:
        return self.network(observations)[0]

    def forward_critic(self, observations: Tensor) -> Any:
        return self.network(observations)[1]


class ExitPolicy(MaskableActorCriticPolicy):
    """`MaskablePPO(ExitPolicy, env, policy_kwargs={"layout": env.layout})`."""

    def __init__(self, *args: Any, layout: Layout, width: int = 64, **kwargs: Any) -> None:
        self._layout, self._width = layout, width
        super().__init__(*args, **kwargs)

    @property
    def network(self) -> ExitNetwork:
        """The network itself."""
        return cast("_Heads", self.mlp_extractor).network

    def _build(self, lr_schedule: Schedule) -> None:
        heads: Any = _Heads(ExitNetwork(self._layout, self._width))
        self.mlp_extractor = heads
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    # The network reads the mask from the observation, and applying it again is a tenth of the time.

    def forward(self, obs: Tensor, deterministic: bool = False, action_masks: Any = None) -> Any:
        """Actions, values and log-probabilities."""
        logits, values = self.mlp_extractor(obs)
        log_chances = logits.log_softmax(1)
        noise = (
            0 if deterministic else torch.empty_like(logits).uniform_(1e-10).log_().neg_().log_()
        )
        actions = (log_chances - noise).argmax(1)
        return actions, values, log_chances.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(self, obs: Tensor, actions: Tensor, action_masks: Any = None) -> Any:
        """Values, the actions' log-probabilities, and entropies."""
        logits, values = self.mlp_extractor(obs)
        log_chances = logits.log_softmax(1)
        entropy = -(logits.softmax(1) * log_chances).sum(1)
        return values, log_chances.gather(1, actions[:, None])[:, 0], entropy
