"""Zones, a network and users in one process, on a made-up clock, all decided by a seed."""

import heapq
from collections import defaultdict
from itertools import count
from random import Random

import msgspec

from camrig.bench.suites.locations import reports as r
from camrig.bench.suites.locations import rules
from camrig.system.locations.batches import Batcher, Replay
from camrig.system.locations.commands import Commands, Policy
from camrig.system.locations.directory import Entry
from camrig.system.locations.messages import Message
from camrig.system.locations.outbox import Session
from camrig.system.locations.protocol import home_of
from camrig.system.locations.tables import Tables
from camrig.system.locations.zone import TICK, Zone

START = 1000.0
_decode = msgspec.msgpack.Decoder(Message).decode


class Phone(Session):
    def __init__(self, heard=None):
        super().__init__()
        self.lines, self._heard = [], heard

    def deliver(self, text):
        self.lines += text.splitlines()
        if self._heard:
            self._heard(text.splitlines())


class Server:
    """Keeps nothing across a crash but its journal."""

    def __init__(self, world, id):
        self.world, self.id, self.journal, self.zone = world, id, [], None

    def start(self):
        world, tables = self.world, Tables(self.id)
        replay = Replay(tables)
        for batch in self.journal:
            replay.read(batch)
        life = str(next(world.serial))
        self.zone = Zone(tables, world.directory, life, world.now)
        self.commands = Commands(self.zone, world.directory, Policy("", open=True), 1000)
        self._batcher = Batcher(tables, 1e9, slack=20_000)

    def step(self, action):
        if self.zone is None:
            return
        action()
        lines, messages = self.zone.outbox.take()
        crash = self.world.random.random() < self.world.crashes
        if not crash or self.world.random.random() < 0.5:  # before the append, or after it
            batch = self._batcher.take(self.world.now)
            if batch.begins_snapshot:
                self._snapshot = len(self.journal)
            self.journal += [batch.data] if batch.data else []
            if batch.ends_snapshot:
                del self.journal[: self._snapshot]
        if crash:
            self.zone = None
            self.world.deaths[self.id].append(self.world.now)
            self.world.after(self.world.random.choice([0.1, 1, 4]), self.start)
            return
        for zone, theirs in messages.items():
            for message in theirs:
                self.world.post(self.id, zone, message)
        for phone, said in lines.items():
            phone.deliver("".join(said))

    def tick(self):
        self.step(lambda: self.zone.tick(self.world.now))
        self.world.after(TICK, self.tick)


class World:
    def __init__(self, seed=0, zones=3):
        self.random, self.now, self.serial, self._queue = Random(seed), START, count(), []
        self.loss = self.lateness = self.repeats = self.crashes = 0
        self.cut = set()  # zones that reach no other
        self.posted, self.deaths = [], defaultdict(list)
        self.directory = {id: Entry(id, "", (0, id), []) for id in range(1, zones + 1)}
        self.servers = {id: Server(self, id) for id in self.directory}
        for server in self.servers.values():
            server.start()
            self.after(self.random.random() * TICK, server.tick)

    def after(self, delay, action):
        heapq.heappush(self._queue, (self.now + delay, next(self.serial), action))

    def run(self, seconds):
        end = self.now + seconds
        while self._queue[0][0] <= end:
            self.now, _, action = heapq.heappop(self._queue)
            action()
        self.now = end

    def delay(self):
        return self.random.random() * (5 if self.random.random() < self.lateness else 0.02)

    def post(self, source, target, message):
        self.posted.append((source, target, message))
        if self.cut & {source, target} or self.random.random() < self.loss:
            return
        server, copy = self.servers[target], _decode(msgspec.msgpack.encode(message))
        for _ in range(1 + (self.random.random() < self.repeats)):
            self.after(
                self.delay(),
                lambda: server.step(lambda: server.zone.receive(source, copy, self.now)),
            )

    def send(self, zone, line, phone):
        server = self.servers[zone]
        server.step(lambda: server.commands.run(phone, line.encode(), self.now))
        return phone

    def ask(self, zone, line, phone=None):
        """The reply, after as long as it takes."""
        phone = self.send(zone, line, phone or Phone())
        while phone.waiting:
            self.run(0.01)
        reply, phone.lines = phone.lines, []
        return reply


def _place(line):
    return tuple(map(float, line.partition("[")[2].partition("]")[0].split()))


class History:
    """Users act at random during a storm, and the calm after it must heal everything."""

    def __init__(self, seed):
        self.world = world = World(seed)
        self.random, self.log, self._places = world.random, defaultdict(list), count(1)
        self.users = [self._register(world.ask(zone, "newuser")) for zone in (1, 1, 2)]
        self._stays = defaultdict(int)
        self._whereabouts = {user: home_of(user) for user in self.users}

    def violations(self):
        world, random = self.world, self.random
        world.loss, world.lateness, world.repeats = (random.choice([0, 0.1, 0.3]) for _ in range(3))
        world.crashes = random.choice([0, 0.005, 0.02])
        actions = [self._update] * 4 + [self._fetch] * 3 + [self._poll, self._subscribe]
        for _ in range(50):
            if random.random() < 0.1:
                world.cut = random.choice([set(), {1}, {2}, {3}])
            if random.random() < 0.05:
                self._request(self._anywhere(), "newuser", self._register)
            random.choice(actions)(random.choice(self.users))
            world.run(random.random() * 0.4)
        world.loss = world.lateness = world.repeats = world.crashes = 0
        world.cut = set()
        world.run(7)
        yield from self._healed()
        log = self.log
        yield from rules.lost(log[r.Registered], log[r.Subscribed], log[r.Held])
        stale = rules.stale(log[r.Sent], log[r.Updated], log[r.Fetched], self._may_lose)
        yield from (what for _, what in stale)
        yield from rules.backwards(log[r.Sent], log[r.Saw])

    def _may_lose(self, update, fetch):
        return rules.died_with_zone(update, fetch, self.world.deaths[update.zone])

    def _healed(self):
        world, phones = self.world, {}
        for registered in self.log[r.Registered]:
            *lines, end = world.ask(home_of(registered.user), f'subscribers "{registered.user}"')
            held = [line.strip('"') for line in lines] if end == "SUCCESS" else None
            self._note(r.Held(registered.user, held))
        for user in self.users:
            self._fetch(user)
            history = map(_place, world.ask(home_of(user), f'history "{user}" 0 1e9'))
            acknowledged = {each.place for each in self.log[r.Updated] if each.user == user}
            if missing := acknowledged.difference(history):
                yield f"the history of {user} lacks {missing}"
            if (reply := world.ask(self._anywhere(), f'fetch "{user}"'))[0].count("unreachable"):
                yield f"in the calm, fetching {user} gave {reply}"
            rows = {id: server.zone.tables.people.get(user) for id, server in world.servers.items()}
            holders = [id for id, row in rows.items() if row and row.zone == id]
            if len(holders) != 1:
                yield f"{user} is held by the zones {holders}"
                return
            world.ask(holders[0], f'poll "{user}"', phones.setdefault(user, Phone()))
            self._whereabouts[user] = holders[0]
        for user in self.users:
            self._update(user, stray=0)
        world.run(0.5)
        last = {sent.user: sent.place for sent in self.log[r.Sent]}
        for user in self.users:
            if _place((reply := world.ask(self._anywhere(), f'fetch "{user}"'))[0]) != last[user]:
                yield f"in the calm, fetching {user} gave {reply}"
        for each in self.log[r.Subscribed]:
            if last[each.user] not in map(_place, phones[each.subscriber].lines):
                yield f"in the calm, {each.subscriber} did not hear of {each.user}"

    def _note(self, report):
        self.log[type(report)].append(report)

    def _anywhere(self):
        return self.random.choice(list(self.world.servers))

    def _request(self, zone, line, succeeded):
        """A client's line can be late too."""

        def heard(lines):
            if lines[-1:] == ["SUCCESS"]:
                succeeded(lines)

        self.world.after(self.world.delay(), lambda: self.world.send(zone, line, Phone(heard)))

    def _register(self, lines):
        self._note(r.Registered(user := lines[0].strip('"')))
        return user

    def _update(self, user, stray=0.4):
        if self.random.random() < stray:
            self._whereabouts[user] = self._anywhere()
        zone, place = self._whereabouts[user], (0.0, next(self._places) / 1000)
        self._note(r.Sent(user, place))
        time = self.world.now

        def acknowledged(lines):
            said = dict(line.split() for line in lines if line.startswith(("stay", "zone")))
            self._stays[user] = max(self._stays[user], int(said.get("stay", 0)))
            self._note(r.Updated(user, place, int(said.get("zone", zone)), self.world.now))

        line = f'update user "{user}" [0 {place[1]}] {time} {self._stays[user]}'
        self._request(zone, line, acknowledged)
        if self.random.random() < stray / 4:  # as a client does that got no reply
            self._request(self._anywhere(), line, acknowledged)

    def _fetch(self, user):
        start = self.world.now

        def heard(lines):
            if lines and lines[0].startswith(("#", "FAILED nowhere")):
                self._note(r.Fetched(user, _place(lines[0]) or None, start, self.world.now))

        self.world.send(self._anywhere(), f'fetch "{user}"', Phone(heard))

    def _subscribe(self, user):
        other = self.random.choice(self.users)
        line = f'subscribe "{user}" "{other}"'
        self._request(home_of(other), line, lambda _: self._note(r.Subscribed(user, other)))

    def _poll(self, user):
        connection = f"{user} on connection {next(self.world.serial)}"

        def heard(lines):
            for line in lines:
                if line.startswith("newlocation"):
                    self._note(r.Saw(connection, line.split('"')[1], _place(line)))

        self.world.send(self._whereabouts[user], f'poll "{user}"', Phone(heard))
