from collections import Counter

import pytest

from camrig.bench.suites.locations.reports import Fetched, Saw, Updated
from camrig.system.locations import migration
from camrig.system.locations.messages import Salvage
from camrig.system.locations.notifier import Notifier
from camrig.system.locations.tables import Counted, Followed, Person, Strayed, Tables
from camrig.system.locations.zone import Zone
from tests.system.locations.simulation import History


def test_two_thousand_stormy_histories_break_no_rule():
    seen = Counter()
    for seed in range(2000):
        history = History(seed)
        assert list(history.violations()) == [], f"seed {seed}"
        seen.update({kind: len(reports) for kind, reports in history.log.items()})
        seen.update(type(message) for *_, message in history.world.posted)
    assert min(seen[Updated], seen[Fetched], seen[Saw]) > 5000
    assert seen[Salvage] > 50


def believe_any_report(patch):
    report = migration.Home.report

    def credulous(home, zone, message, now):
        if (person := home._tables.people.get(message.user)) and message.fix:
            home._tables.move(person, message.fix)
        report(home, zone, message, now)

    patch.setattr(migration.Home, "report", credulous)


def forget_ended_stays(patch):
    grant = migration.Visitors.grant

    def forgetful(visitors, message):
        if (row := visitors._tables.people.get(message.user)) and row.zone != visitors._tables.zone:
            row.epoch = 0
        grant(visitors, message)

    patch.setattr(migration.Visitors, "grant", forgetful)


def never_doubt(patch):
    patch.setattr(Person, "doubt", lambda _: 0)


def trust_that_replies_arrive(patch):
    store = Zone.store
    patch.setattr(Zone, "store", lambda zone, person, fix, _: store(zone, person, fix, None))


def notify_out_of_order(patch):
    spread = Notifier.spread

    def careless(notifier, *arguments, **options):
        for sessions in notifier._polling.values():
            for session in sessions:
                session.seen.clear()
        spread(notifier, *arguments, **options)

    patch.setattr(Notifier, "spread", careless)


def leave_out_of_the_journal(kind):
    record = Tables.record
    return lambda patch: patch.setattr(
        Tables,
        "record",
        lambda tables, change: (Tables.apply if type(change) is kind else record)(tables, change),
    )


@pytest.mark.parametrize(
    ("bug", "symptom"),
    [
        (believe_any_report, "lacked a fix"),
        (forget_ended_stays, "lacked a fix"),
        (never_doubt, "lacked a fix"),
        (trust_that_replies_arrive, "lacked a fix"),
        (leave_out_of_the_journal(Strayed), "the history of"),
        (notify_out_of_order, "go back"),
        (leave_out_of_the_journal(Followed), "subscription"),
        (leave_out_of_the_journal(Counted), "issued 2 times"),
    ],
)
def test_the_simulation_finds_a_planted_bug(monkeypatch, bug, symptom):
    bug(monkeypatch)
    assert any(symptom in what for seed in range(2000) for what in History(seed).violations())
