"""The interfaces to the engine: PettingZoo, arrays, Gymnasium, SB3, TorchRL and RLlib."""
