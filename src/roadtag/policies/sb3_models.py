"""Take the network that scores actions out of a Stable-Baselines3 model. It needs torch."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from roadtag.engine.observations.layout import Layout
from roadtag.engine.records import Array
from roadtag.errors import PolicyError
from roadtag.policies.learned import Sizes, are_masks

_LOAD_THE_SCALING = (
    "If it was trained under VecNormalize, load it with the saved statistics: "
    '`load("model.zip", env=VecNormalize.load("statistics.pkl", env))`.'
)


class _Trunk(nn.Module):
    def __init__(self, extractor: Any) -> None:
        super().__init__()
        self.extractor = extractor

    def forward(self, features: Tensor) -> Any:
        return self.extractor.forward_actor(features)


class Sb3Actor(nn.Module):
    """The part of an SB3 model that scores actions, with its observation scaling if it has any.

    Attributes:
        sizes: The numbers of features and of actions.
        layout: The layout that the model was trained on, or None if that is not known.
        greedy: Whether the scores are action values, of which the model takes the best.
    """

    def __init__(self, model: Any, layout: Layout | None = None) -> None:
        super().__init__()
        policy, space = model.policy, model.observation_space
        if not isinstance(model.action_space, Discrete) or len(space.shape or ()) != 1:
            raise PolicyError("An SB3 model plays one agent at a time; train it on sb3_env.")
        self.sizes = Sizes(space.shape[0], int(model.action_space.n))
        self.layout = _own_layout(model) or layout
        if layout is not None and layout != self.layout:
            raise PolicyError(f"This model was trained on {self.layout}, not on {layout}.")
        if space != Box(-1, 1, (self.layout.size,) if self.layout else space.shape):
            raise PolicyError(
                f"This model observes {space}, which is not what the env gives. Of the wrappers "
                "that change observations, only VecNormalize can go with it into a game."
            )
        self.scaling, self.greedy = None, hasattr(getattr(policy, "q_net", None), "q_net")
        if self.greedy:
            self.scorer = nn.Sequential(policy.q_net.features_extractor, policy.q_net.q_net)
        elif hasattr(policy, "mlp_extractor") and not hasattr(policy, "lstm_actor"):
            trunk = _Trunk(policy.mlp_extractor)
            self.scorer = nn.Sequential(policy.pi_features_extractor, trunk, policy.action_net)
        else:
            raise PolicyError(f"{type(model).__name__} has no network that scores actions alone.")
        if (scaler := _scaler(model, self.layout)) is not None:
            spread = np.sqrt(scaler.obs_rms.var + scaler.epsilon)
            mean, spread = (torch.tensor(each).float() for each in (scaler.obs_rms.mean, spread))
            self.scaling = mean, spread, scaler.clip_obs

    def forward(self, observations: Tensor) -> Any:
        """(rows, actions) scores for (rows, features) observations, as the env gives them."""
        if self.scaling:
            mean, spread, limit = self.scaling
            observations = ((observations - mean) / spread).clamp(-limit, limit)
        return self.scorer(observations)


def model_scores(model: Any, observations: Array) -> Array:
    """The (rows, actions) action values or log-probabilities that SB3 itself computes."""
    policy, scaler = model.policy, model.get_vec_normalize_env()
    policy.set_training_mode(False)
    inputs, _ = policy.obs_to_tensor(scaler.normalize_obs(observations) if scaler else observations)
    with torch.no_grad():
        if hasattr(policy, "q_net"):
            return np.asarray(policy.q_net(inputs).cpu())
        return np.asarray(policy.get_distribution(inputs).distribution.logits.cpu())


def _own_layout(model: Any) -> Layout | None:
    """From the model's env or, since a loaded model may have none, from its `ExitPolicy`."""
    env = getattr(model.get_env(), "unwrapped", None)
    if hasattr(env, "envs"):  # SB3 has put a Gymnasium env into a DummyVecEnv.
        env = model.get_env().unwrapped.envs[0].unwrapped
    found = getattr(env, "layout", model.policy_kwargs.get("layout"))
    return found if isinstance(found, Layout) else None


def _scaler(model: Any, layout: Layout | None) -> Any:
    """Return the model's VecNormalize, or None. Raise if it was trained with one that is lost.

    SB3 does not save the VecNormalize with a model, but it saves the last observations, and those
    show whether they were rescaled.
    """
    scaler, last = model.get_vec_normalize_env(), model._last_obs
    if scaler is not None and scaler.norm_obs:
        if model.num_timesteps and scaler.obs_rms.count < 1:
            raise PolicyError(f"This model's VecNormalize is a new one. {_LOAD_THE_SCALING}")
        return scaler
    if last is not None:
        if np.abs(last).max() > 1 or (layout and not are_masks(last[:, layout["action_mask"]])):
            raise PolicyError(
                "This model was trained on rescaled observations, and does not hold the scaling. "
                + _LOAD_THE_SCALING
            )
    elif scaler is None and model._last_original_obs is not None:
        raise PolicyError(
            "Giving this model a new env has erased the sign of whether its observations were "
            f"rescaled. {_LOAD_THE_SCALING} If not, load it without an env."
        )
    return None
