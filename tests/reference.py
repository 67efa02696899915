"""Capture the flag, slowly: plain Python on a networkx graph, written from docs/rules.md."""

import math


class ReferenceGame:
    """`arcs[sensor][team]` is a (range, fov) pair."""

    def __init__(self, graph, homes, arcs, **rules):
        self.graph, self.homes, self.arcs = graph, dict(homes), arcs
        self.radius = rules.get("territory_radius", 500)
        self.crossing_tags = rules.get("crossing_tags", True)
        self.max_cycles = rules.get("max_cycles", 500)
        self.min_cycles = rules.get("min_cycles")
        self.cycle_increment = rules.get("cycle_increment", 0)
        self.team_spirit = rules.get("team_spirit", 1.0)
        self.positions = dict(homes)
        self.came_from = dict(homes)
        self.scores = {"red": 0, "blue": 0}
        self.masked = {"red": 0, "blue": 0}
        self.steps = 0

    @staticmethod
    def team(agent):
        return agent.split("_")[0]

    @staticmethod
    def other(team):
        return "blue" if team == "red" else "red"

    def offset(self, origin, node):
        here, there = self.graph.nodes[origin], self.graph.nodes[node]
        return there["x"] - here["x"], there["y"] - here["y"]

    def squared(self, origin, node):
        east, north = self.offset(origin, node)
        return east**2 + north**2

    def neighbours(self, node):
        def counter_clockwise_from_east(target):
            east, north = self.offset(node, target)
            return math.atan2(north, east) % math.tau, east**2 + north**2, target

        exits = set(self.graph.successors(node)) - {node}
        return [node, *sorted(exits, key=counter_clockwise_from_east)]

    def ground(self, node):
        nearest = min(self.squared(home, node) for home in self.homes.values())
        teams = {self.team(a) for a, h in self.homes.items() if self.squared(h, node) == nearest}
        return teams.pop() if len(teams) == 1 and nearest < self.radius**2 else None

    def sees(self, agent, sensor, node):
        reach, fov = self.arcs[sensor][self.team(agent)]
        here = self.positions[agent]
        if self.squared(here, node) > reach**2:
            return False
        ahead_east, ahead_north = self.offset(self.came_from[agent], here)
        if node == here or fov == math.tau or (ahead_east, ahead_north) == (0, 0):
            return True
        length = math.sqrt(ahead_east**2 + ahead_north**2)
        heading = math.atan2(ahead_north / length, ahead_east / length)
        east, north = self.offset(here, node)
        return abs((math.atan2(north, east) - heading + math.pi) % math.tau - math.pi) <= fov / 2

    def sense(self, agent):
        here = self.positions[agent]
        nodes = sorted(node for node in self.graph if self.sees(agent, "arc_map", node))
        edges = {(u, v) for u, v in self.graph.edges if u != v and u in nodes and v in nodes}
        agents = {
            name: node
            for name, node in self.positions.items()
            if name != agent and self.sees(agent, "agent_arc", node)
        }
        return here, self.neighbours(here), nodes, edges, agents

    def meeting_grounds(self, agent, playing):
        grounds = []
        here, before = self.positions[agent], self.came_from[agent]
        for opponent in playing:
            if self.team(opponent) == self.team(agent):
                continue
            if self.positions[opponent] == here:
                grounds.append(self.ground(here))
            elif self.crossing_tags and (self.came_from[opponent], self.positions[opponent]) == (
                here,
                before,
            ):
                same = self.ground(here) == self.ground(before)
                grounds.append(self.ground(here) if same else None)
        return grounds

    def move(self, actions):
        self.came_from = dict(self.positions)
        for agent, action in actions.items():
            choices = self.neighbours(self.positions[agent])
            self.masked[self.team(agent)] += action >= len(choices)
            self.positions[agent] = choices[action if action < len(choices) else 0]

    def captures(self, agent):
        flags = [h for a, h in self.homes.items() if self.team(a) != self.team(agent)]
        return self.positions[agent] in flags

    def send_home(self, agent):
        self.positions[agent] = self.came_from[agent] = self.homes[agent]

    def step(self, actions):
        """Returns the rewards and whether the game is over."""
        self.move(actions)
        capturing = [agent for agent in self.homes if self.captures(agent)]
        playing = [agent for agent in self.homes if agent not in capturing]
        grounds = {agent: self.meeting_grounds(agent, playing) for agent in playing}
        tagged = [agent for agent in playing if self.other(self.team(agent)) in grounds[agent]]
        bounced = [agent for agent in playing if None in grounds[agent]]
        for agent in capturing + tagged + bounced:
            self.send_home(agent)

        points = {"red": 0, "blue": 0}
        credit = dict.fromkeys(self.homes, 0.0)
        for agent in capturing:
            points[self.team(agent)] += 1
            credit[agent] += 1
        for agent in tagged:
            defending = self.other(self.team(agent))
            points[defending] += 1
            credit[agent] -= 1
            defenders = [
                a for a in playing if self.team(a) == defending and defending in grounds[a]
            ]
            for defender in defenders:
                credit[defender] += 1 / len(defenders)
        rewards = {}
        for agent in self.homes:
            team = self.team(agent)
            mates = [mate for mate in self.homes if self.team(mate) == team]
            shift = len(mates) * credit[agent] - sum(credit[mate] for mate in mates)
            rewards[agent] = (
                points[team] - points[self.other(team)] + (1 - self.team_spirit) * shift
            )
        for team in points:
            self.scores[team] += points[team]

        self.steps += 1
        end = self.max_cycles
        if self.min_cycles is not None:
            end = min(end, self.min_cycles + self.cycle_increment * sum(self.scores.values()))
        return rewards, self.steps >= end
