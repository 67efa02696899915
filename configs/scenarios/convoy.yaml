# Red has lorries that keep to some roads and to their speed limits, and a drone from which
# buildings hide roads. Its radio is short and unreliable. Blue is slow, but sees all round.
preset: ctf
map: kotka
units:
  step_seconds: 5
  red:
    - {count: 3, speed: 80, obeys_limits: true, roads: [secondary, tertiary, residential]}
    - {count: 1, speed: 100, flies: true, altitude: 60, arc_map: {line_of_sight: true}}
  blue:
    - {count: 6, speed: 20, agent_arc: {fov: 6.283, miss: 0.3}}
radio:
  red: {range: 600, loss: 0.1}
