# The example game from envs/, with the example sensor added to it.
# Paths are relative to this file. Naming a Python file here runs its code.
#   roadtag check --scenario configs/scenarios/hill-with-sonar.yaml
preset: ../../envs/king_of_the_hill.py
radius: 200  # The hill's radius, in metres.
parts:
  - {use: ../../envs/sonar.py, range: 600}  # A part from a file, with its own setting.
  - broadcast  # A part that comes with roadtag. It lets teammates send each other messages.
