"""The A* baseline: raiders who replan round danger, and guards who intercept."""
