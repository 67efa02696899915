"""`gliders`, after the RoboCup team Gliders2016 by Prokopenko, Wang, Obst and Jauregui."""
