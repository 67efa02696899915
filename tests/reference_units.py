"""Capture the flag with units and a radio, slowly, written from docs/units.md.

Positions are metres along a road, and each agent's memory is a set that is merged at every step.
"""

import math
from dataclasses import dataclass, field

import networkx as nx
import shapely
from reference import ReferenceGame

CLOSE = 1e-9


@dataclass
class Memory:
    roads: set = field(default_factory=set)
    """Edges, and (node, node) for a node."""
    visits: dict = field(default_factory=dict)
    sightings: dict = field(default_factory=dict)
    """(step, x, y) by name."""

    @staticmethod
    def merged(memories):
        whole = Memory(set().union(*(each.roads for each in memories)))
        for each in memories:
            whole.visits |= {n: max(s, whole.visits.get(n, s)) for n, s in each.visits.items()}
            for name, seen in each.sightings.items():
                whole.sightings[name] = max(seen, whole.sightings.get(name, seen))
        return whole


class ReferenceUnits(ReferenceGame):
    """`units[agent]` is a dict of all its settings, and `radios[team]` is (range, loss) or None.

    `chance(kind, agent, other)` gives the uniform number that decides a miss or a loss.
    """

    def __init__(self, graph, homes, units, radios, chance, step_seconds=1, **rules):
        super().__init__(graph, homes, None, **rules)
        self.units, self.radios, self.chance, self.seconds = units, radios, chance, step_seconds
        self.memories = {agent: Memory() for agent in homes}
        self.xy, self.between, self.carry = {}, {}, {}
        for agent in homes:
            self.send_home(agent)

    def place_of(self, node):
        return self.graph.nodes[node]["x"], self.graph.nodes[node]["y"]

    def send_home(self, agent):
        self.positions[agent] = self.came_from[agent] = self.homes[agent]
        self.xy[agent], self.carry[agent] = self.place_of(self.homes[agent]), 0
        self.between.pop(agent, None)

    def flies(self, agent):
        return self.units[agent]["altitude"] > 0

    def stands(self, agent):
        return not (self.flies(agent) or agent in self.between)

    def destinations(self, agent):
        if self.stands(agent):
            return self.neighbours(self.positions[agent])
        if self.flies(agent):
            return [self.positions[agent]]
        (source, target), _ = self.between[agent]
        return [self.positions[agent], target, *[source] * self.graph.has_edge(target, source)]

    def edge_of(self, agent, action):
        """The edge that a move is along, and the share of it that lies behind."""
        if self.stands(agent):
            return (self.positions[agent], self.destinations(agent)[action]), 0
        edge, behind = self.between[agent]
        return (edge[::-1], 1 - behind) if action == 2 else (edge, behind)

    def flight(self, agent, action):
        angle, metres = (action - 1) * math.pi / 4, self.units[agent]["speed"] * (action > 0)
        x, y = self.xy[agent]
        return x + metres * math.cos(angle), y + metres * math.sin(angle)

    def legal(self, agent):
        if self.flies(agent):
            places = shapely.MultiPoint([self.place_of(node) for node in self.graph])
            inside = places.envelope.buffer(1e-6, join_style="mitre")
            return [a for a in range(9) if inside.intersects(shapely.Point(self.flight(agent, a)))]
        roads, moves = self.units[agent]["roads"], range(1, len(self.destinations(agent)))
        classes = {a: self.graph.edges[self.edge_of(agent, a)[0]]["road_class"] for a in moves}
        return [0, *(a for a in moves if not roads or classes[a] in roads)]

    def drive(self, agent, action):
        edge, behind = self.edge_of(agent, action)
        time, self.carry[agent] = 1 + self.carry[agent], 0
        if action == 0:
            self.came_from[agent] = self.positions[agent]
            self.trips[agent] = (edge, behind, behind) if agent in self.between else None
            return
        road, unit = self.graph.edges[edge], self.units[agent]
        limit = road["speed_limit"] / 3.6 * self.seconds if unit["obeys_limits"] else math.inf
        speed = min(unit["speed"], limit)
        needed = (1 - behind) * road["length"] / speed
        if needed <= time + CLOSE:
            self.came_from[agent], self.positions[agent] = edge
            self.xy[agent], self.carry[agent] = self.place_of(edge[1]), min(time - needed, 1)
            self.between.pop(agent, None)
            self.trips[agent] = edge, behind, 1
        else:
            share = behind + time * speed / road["length"]
            self.between[agent], self.trips[agent] = (edge, share), (edge, behind, share)
            point = road["geometry"].interpolate(share, normalized=True)
            self.xy[agent] = point.x, point.y

    def move(self, actions):
        self.trips = dict.fromkeys(actions)
        for agent, chosen in actions.items():
            action = chosen if chosen in self.legal(agent) else 0
            self.masked[self.team(agent)] += action != chosen
            if self.flies(agent):
                self.xy[agent] = here = self.flight(agent, action)
                self.positions[agent] = min(
                    self.graph, key=lambda n: math.dist(here, self.place_of(n))
                )
            else:
                self.drive(agent, action)

    def is_over(self, drone, place):
        return math.dist(self.xy[drone], place) <= self.units[drone]["speed"] * (1 + CLOSE)

    def captures(self, agent):
        flags = [home for each, home in self.homes.items() if self.team(each) != self.team(agent)]
        if self.flies(agent):
            at_flag = any(self.is_over(agent, self.place_of(flag)) for flag in flags)
        else:
            at_flag = self.stands(agent) and self.positions[agent] in flags
        return at_flag and self.units[agent]["captures"]

    def have_passed(self, agent, other):
        if not (self.crossing_tags and self.trips[agent] and self.trips[other]):
            return False
        (edge, before, after), (their_edge, *theirs) = self.trips[agent], self.trips[other]
        if their_edge not in (edge, edge[::-1]):
            return False
        theirs = theirs if their_edge == edge else [1 - share for share in theirs]
        lead_before, lead_after = before - theirs[0], after - theirs[1]
        if abs(lead_after) <= CLOSE:
            return after < 1
        return abs(lead_before) > CLOSE and (lead_before > 0) != (lead_after > 0)

    def grounds_met_on(self, agent, other):
        """A list with the ground, if `other` has met `agent`, who is on the ground."""
        if self.flies(other):
            here = self.is_over(other, self.xy[agent])
        else:
            here = self.stands(agent) and self.stands(other)
            here &= self.positions[agent] == self.positions[other]
        if here and self.stands(agent):
            return [self.ground(self.positions[agent])]
        if here or self.have_passed(agent, other):
            one, two = map(self.ground, self.trips[agent][0])
            return [one if one == two else None]
        return []

    def meeting_grounds(self, agent, playing):
        grounds, team = [], self.team(agent)
        for other in (each for each in playing if self.team(each) != team):
            if self.units[other]["tags"] and not self.flies(agent):
                grounds += [each for each in self.grounds_met_on(agent, other) if each != team]
            if self.units[agent]["tags"] and not self.flies(other):
                grounds += [each for each in self.grounds_met_on(other, agent) if each == team]
        return grounds

    def point(self, agent):
        return *self.xy[agent], self.units[agent]["altitude"]

    def in_view(self, agent, sensor, target):
        (reach, fov, _), eye = self.units[agent][sensor], self.point(agent)
        east, north, up = (there - here for there, here in zip(target, eye, strict=True))
        if math.dist(eye, target) > reach:
            return False
        if self.flies(agent):
            return (
                math.dist(eye, target) < 1e-6
                or math.atan2(math.hypot(east, north), -up) <= fov / 2 + CLOSE
            )
        edge = self.between[agent][0] if agent in self.between else None
        ahead = self.offset(*edge or (self.came_from[agent], self.positions[agent]))
        if ahead == (0, 0) or math.hypot(east, north) < 1e-6:
            return True
        turn = math.atan2(north, east) - math.atan2(ahead[1], ahead[0])
        return abs((turn + math.pi) % math.tau - math.pi) <= fov / 2

    def notices(self, agent, other):
        if other == agent or not self.in_view(agent, "agent_arc", self.point(other)):
            return False
        reach, _, miss = self.units[agent]["agent_arc"]
        share = math.dist(self.point(agent), self.point(other)) / reach if miss else 0
        return not miss or self.chance("miss", agent, other) >= miss * share**2

    def sense(self, agent):
        nodes = [n for n in self.graph if self.in_view(agent, "arc_map", (*self.place_of(n), 0))]
        edges = {(u, v) for u, v in self.graph.edges if u in nodes and v in nodes}
        agents = {name: at for name, at in self.positions.items() if self.notices(agent, name)}
        return self.positions[agent], self.destinations(agent), nodes, edges, agents

    def groups(self):
        links = nx.empty_graph(self.homes)
        for agent in self.homes:
            reach, loss = self.radios[self.team(agent)] or (math.inf, 0)
            for other in (each for each in self.homes if self.team(each) == self.team(agent)):
                near = math.dist(self.point(agent), self.point(other)) <= reach
                if near and (not loss or self.chance("loss", agent, other) >= loss):
                    links.add_edge(agent, other)
        return list(nx.connected_components(links))

    def remember(self):
        """Each agent takes in its own readings, and then the memories of all whom it reaches."""
        for agent, memory in self.memories.items():
            here, neighbours, nodes, edges, agents = self.sense(agent)
            memory.roads |= {(node, node) for node in [here, *nodes]} | edges
            if self.stands(agent):
                memory.visits[here] = self.steps
                memory.roads |= {
                    pair for node in neighbours for pair in ((here, node), (node, node))
                }
            for other in (each for each in agents if self.team(each) != self.team(agent)):
                memory.sightings[other] = self.steps, *self.xy[other]
        for group in self.groups():
            before = [self.memories[agent] for agent in group]
            self.memories |= {agent: Memory.merged(before) for agent in group}
