"""Take the network that scores actions out of a Stable-Baselines3 model. It needs torch."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete
from torch import Tensor, nn

from roadtag.engine.observations.layout import Layout
from roadtag.engine.observations.observer import VECTOR, Observations, array_specs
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
        spaces = dict(space.spaces) if isinstance(space, Dict) else {VECTOR: space}
        shape: Any = getattr(spaces.get(VECTOR), "shape", None) or ()
        if not isinstance(model.action_space, Discrete) or len(shape) != 1:
            raise PolicyError("An SB3 model plays one agent at a time; train it on sb3_env.")
        self.sizes = Sizes(shape[0], int(model.action_space.n))
        self.layout = _own_layout(model) or layout
        if layout is not None and layout != self.layout:
            raise PolicyError(f"This model was trained on {self.layout}, not on {layout}.")
        specs = array_specs(self.layout) if self.layout else {VECTOR: (shape, np.float32, -1, 1)}
        if spaces != {key: Box(*spec[2:], *spec[:2]) for key, spec in specs.items()}:
            raise PolicyError(
                f"This model observes {space}, which is not what the env gives. Of the wrappers "
                "that change observations, only VecNormalize can go with it into a game."
            )
        self.greedy = hasattr(getattr(policy, "q_net", None), "q_net")
        if self.greedy:
            self.extractor, self.scorer = policy.q_net.features_extractor, policy.q_net.q_net
        elif hasattr(policy, "mlp_extractor"):
            self.extractor = policy.pi_features_extractor
            self.scorer = nn.Sequential(_Trunk(policy.mlp_extractor), policy.action_net)
        else:
            raise PolicyError(f"{type(model).__name__} has no network that scores actions alone.")
        self.lstm, self.scaling = getattr(policy, "lstm_actor", None), {}
        if (scaler := _scaler(model, self.layout)) is not None:
            moments = scaler.obs_rms if isinstance(space, Dict) else {VECTOR: scaler.obs_rms}
            for key, own in moments.items():
                spread = np.sqrt(own.var + scaler.epsilon)
                mean, spread = (torch.tensor(each).float() for each in (own.mean, spread))
                self.scaling[key] = mean, spread, scaler.clip_obs

    def _scaled(self, key: str, values: Tensor) -> Tensor:
        if key not in self.scaling:
            return values.float()
        mean, spread, limit = self.scaling[key]
        scaled: Tensor = ((values - mean) / spread).clamp(-limit, limit)
        return scaled

    def forward(self, observations: Any, state: Any = None) -> Any:
        """(rows, actions) scores for observations as the env gives them, and any LSTM's state."""
        if isinstance(observations, dict):
            features = self.extractor({k: self._scaled(k, v) for k, v in observations.items()})
        else:
            features = self.extractor(self._scaled(VECTOR, observations))
        if self.lstm is None:
            return self.scorer(features)
        features, state = self.lstm(features[None], state)
        return self.scorer(features[0]), state


def model_scores(model: Any, course: list[Observations]) -> list[Array]:
    """The (rows, actions) action values or log-probabilities that SB3 itself computes, for the
    observations of a game's first steps."""
    policy, scaler, scores, state = model.policy, model.get_vec_normalize_env(), [], None
    policy.set_training_mode(False)
    for observations in course:
        inputs = policy.obs_to_tensor(
            scaler.normalize_obs(observations) if scaler else observations
        )[0]
        with torch.no_grad():
            if hasattr(policy, "q_net"):
                scores.append(policy.q_net(inputs))
            elif lstm := getattr(policy, "lstm_actor", None):
                rows = len(inputs[VECTOR] if isinstance(inputs, dict) else inputs)
                zeros = torch.zeros(lstm.num_layers, rows, lstm.hidden_size, device=policy.device)
                choice, state = policy.get_distribution(
                    inputs, state or (zeros, zeros), zeros[0, :, 0]
                )
                scores.append(choice.distribution.logits)
            else:
                scores.append(policy.get_distribution(inputs).distribution.logits)
    return [np.asarray(each.cpu()) for each in scores]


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
    last = last[VECTOR] if isinstance(last, dict) else last
    if scaler is not None and scaler.norm_obs:
        moments = scaler.obs_rms.values() if isinstance(scaler.obs_rms, dict) else [scaler.obs_rms]
        if model.num_timesteps and any(each.count < 1 for each in moments):
            raise PolicyError(f"This model's VecNormalize is a new one. {_LOAD_THE_SCALING}")
        return scaler
    if last is not None:
        mask = layout.get("action_mask") if layout else None
        if np.abs(last).max() > 1 or (mask and not are_masks(last[:, mask])):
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
