"""After the RoboCup team Gliders2016, by Prokopenko, Wang, Obst and Jauregui."""

from roadtag.policies.gliders.policy import Gliders, gliders_with

__all__ = ["Gliders", "gliders_with"]
