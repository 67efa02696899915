# A game and a sensor from envs/. Naming a Python file runs it.
preset: ../../envs/king_of_the_hill.py
radius: 200
parts:
  - {use: ../../envs/sonar.py, range: 600}
  - broadcast
