"""`astar`: online A* raiders that avoid danger, and guards that intercept. See policy.py."""
