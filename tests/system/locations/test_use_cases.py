"""Section 4.14 of the thesis, on the simulated network. 4.14.6 is in test_spares.py."""

import pytest

from camrig.system.locations.messages import Notice, Ping
from camrig.system.locations.migration import CALM, SILENCE
from tests.system.locations.simulation import Phone, World

OK = ["SUCCESS"]


@pytest.fixture
def world():
    """Each of three zones has the users 1, 2 and 3."""
    world = World()
    for zone in (1, 2, 3) * 3:
        world.ask(zone, "newuser")
    return world


def move(world, zone, user, north):
    return world.ask(zone, f'update user "{user}" [{north} 0]')


def follow(world, subscriber, user, at=None):
    phone = Phone()
    assert world.ask(int(user[0]), f'subscribe "{subscriber}" "{user}"') == OK
    assert world.ask(at or int(subscriber[0]), f'poll "{subscriber}"', phone) == OK
    world.run(0.1)
    return phone


def heard(world, phone):
    world.run(0.1)
    return [line.rpartition(" ")[0] for line in phone.lines]


def zone_of(world, user):
    return world.servers[int(user[0])].zone.tables.people[user].zone


def test_1_a_new_user_can_be_followed_before_their_first_position(world):
    assert world.ask(2, "newuser") == ['"2-4"', "SUCCESS"]
    phone = follow(world, "2-1", "2-4")
    assert world.ask(2, 'fetch "2-4"')[0].startswith("FAILED nowhere")
    assert move(world, 2, "2-4", 5) == OK
    assert heard(world, phone) == ['newlocation "2-4" [5.0 0.0]']


def test_2_a_subscription_goes_home_and_on_to_the_visited_zone(world):
    move(world, 2, "1-1", 1)
    assert world.ask(2, 'subscribe "2-1" "1-1"')[0].startswith("FAILED redirect 1 ")
    phone = follow(world, "2-1", "1-1")
    move(world, 2, "1-1", 2)
    assert world.ask(1, 'unsubscribe "2-1" "1-1"') == OK
    world.run(0.1)
    move(world, 2, "1-1", 3)
    assert heard(world, phone) == ['newlocation "1-1" [2.0 0.0]']


def test_3_local_subscribers_hear_at_home_and_away(world):
    phones = follow(world, "1-2", "1-1"), follow(world, "1-3", "1-1", at=3)
    move(world, 1, "1-1", 1)
    assert [heard(world, phone) for phone in phones] == [['newlocation "1-1" [1.0 0.0]']] * 2


def test_4_foreign_subscribers_cost_one_message_for_each_zone(world):
    phones = [follow(world, subscriber, "1-1") for subscriber in ("2-1", "2-2", "2-3", "3-1")]
    move(world, 1, "1-1", 1)
    assert all(heard(world, phone) == ['newlocation "1-1" [1.0 0.0]'] for phone in phones)
    assert [to for _, to, message in world.posted if isinstance(message, Notice)] == [2, 3]


def test_5_an_update_in_a_foreign_zone_migrates_and_a_denied_one_is_passed_on(world):
    phone = follow(world, "1-2", "1-1")
    move(world, 2, "1-1", 1)
    assert move(world, 3, "1-1", 2) == ["#[1.0 0.0]", "SUCCESS"]
    assert move(world, 2, "1-1", 3) == ["#[2.0 0.0]", "SUCCESS"]
    timed = world.ask(2, f'update user "1-1" [4 0] {world.now}')
    assert (timed, zone_of(world, "1-1")) == (["#[3.0 0.0]", "zone 3", "SUCCESS"], 3)
    assert len(heard(world, phone)) == 4


def test_7_a_poll_migrates_or_names_the_responsible_zone(world):
    first = follow(world, "1-2", "1-1", at=2)
    second = follow(world, "1-2", "1-1", at=3)
    assert first.lines == ['redirect "1-2" 3']
    assert world.ask(2, 'poll "1-2"')[0].startswith("FAILED redirect 3 ")
    move(world, 1, "1-1", 1)
    assert heard(world, second) == ['newlocation "1-1" [1.0 0.0]']


def test_8_leaving_home_brings_the_position_and_subscribers_along(world):
    phone = follow(world, "2-1", "1-1")
    move(world, 1, "1-1", 1)
    assert move(world, 2, "1-1", 2) == ["#[1.0 0.0]", "SUCCESS"]
    world.cut = {1}
    move(world, 2, "1-1", 3)
    assert 'newlocation "1-1" [3.0 0.0]' in heard(world, phone)


def test_9_coming_home_brings_the_history_and_leaves_nothing_behind(world):
    follow(world, "2-1", "1-1")
    move(world, 2, "1-1", 1)
    move(world, 2, "1-1", 2)
    assert move(world, 1, "1-1", 3) == ["#[2.0 0.0]", "SUCCESS"]
    assert [line[2] for line in world.ask(1, 'history "1-1" 0 1e10')[:-1]] == ["1", "2", "3"]
    world.run(0.1)
    row = world.servers[2].zone.tables.people["1-1"]
    assert (row.fix, row.subscribers, row.trail) == (None, None, b"")


def test_10_a_second_migration_is_denied_while_one_is_under_way(world):
    move(world, 2, "1-1", 1)
    world.cut = {2}
    first = world.send(3, 'poll "1-1"', Phone())
    world.run(0.1)
    assert world.ask(1, 'poll "1-1"')[0].startswith("FAILED redirect 2 ")
    world.cut = set()
    world.run(0.5)
    assert (first.lines, zone_of(world, "1-1")) == (OK, 3)


def test_zig_zag_doubles_the_wait_until_the_user_settles(world):
    def wait_to_cross():
        began, other = world.now, 3 - zone_of(world, "1-1")
        while zone_of(world, "1-1") != other:
            assert move(world, other, "1-1", 1)[-1] == "SUCCESS"
            world.run(0.05)
        return round(world.now - began)

    assert [wait_to_cross() for _ in range(6)] == [0, 0, 1, 2, 4, 8]
    world.run(CALM + 1)
    assert [wait_to_cross() for _ in range(3)] == [0, 0, 1]


def test_11_when_a_zone_is_down_only_its_visitors_may_leave(world):
    move(world, 2, "1-1", 1)
    move(world, 3, "2-2", 1)
    world.run(0.5)
    world.servers[2].zone = None
    world.run(SILENCE)
    assert world.ask(1, 'fetch "1-1"')[0].startswith("FAILED unreachable")
    assert move(world, 3, "1-1", 2) == ["#[1.0 0.0]", "SUCCESS"]
    assert move(world, 1, "2-1", 2)[0].startswith("FAILED unreachable")
    assert move(world, 3, "2-2", 2)[-1] == "SUCCESS"
    assert move(world, 1, "2-2", 3)[0].startswith("FAILED unreachable")


def stranded(world):
    """1-1 is visiting zone 2, which is cut off, and holds a fix that home lacks."""
    move(world, 2, "1-1", 1)
    world.run(1)
    world.cut = {2}
    world.run(SILENCE)
    assert move(world, 2, "1-1", 2)[-1] == "SUCCESS"
    world.run(0.1)


def update(world, zone, north, stay):
    return world.ask(zone, f'update user "1-1" [{north} 0] {world.now} {stay}')


def heal(world):
    """Returns the position and the history, once the zones have caught up."""
    world.cut = set()
    world.run(1.5)
    history = [int(line[2]) for line in world.ask(1, 'history "1-1" 0 1e10')[:-1]]
    return world.ask(1, 'fetch "1-1"')[0], history


def test_a_zone_that_returns_cannot_bring_back_an_older_position(world):
    stranded(world)
    world.ask(2, f'update user "1-1" [9 0] {world.now + 50}')  # whatever its clock said
    world.servers[2].zone = None
    move(world, 3, "1-1", 3)
    assert world.ask(1, 'fetch "1-1"')[0] == "#[3.0 0.0]"
    world.servers[2].start()
    assert "unheard 1" in world.ask(2, "nearby [0 0] 1e7")
    assert world.ask(2, 'fetch "1-1"')[0].startswith("FAILED")
    assert heal(world) == ("#[3.0 0.0]", [1, 2, 3])
    assert world.ask(2, "nearby [0 0] 1e7") == OK


@pytest.mark.parametrize("zone", [1, 3])
def test_leaving_a_cut_off_zone_by_poll_loses_nothing(world, zone):
    stranded(world)
    assert world.ask(zone, 'poll "1-1"') == OK
    world.servers[1].start()
    phone = follow(world, "1-2", "1-1")
    assert world.ask(1, 'fetch "1-1"')[0].startswith("FAILED unreachable")
    assert heal(world) == ("#[2.0 0.0]", [1, 2])
    assert heard(world, phone) == ['newlocation "1-1" [2.0 0.0]']


def test_leaving_by_an_update_whose_reply_is_lost_loses_nothing(world):
    stranded(world)
    update(world, 3, 3, stay=1)
    world.run(1)
    assert update(world, 2, 4, stay=1)[-1] == "SUCCESS"
    assert world.ask(1, 'fetch "1-1"')[0].startswith("FAILED unreachable")
    assert heal(world) == ("#[4.0 0.0]", [1, 2, 3, 4])


def test_naming_the_new_stay_ends_the_doubt_and_shuts_the_old_zone_out(world):
    stranded(world)
    assert update(world, 3, 3, stay=1) == ["#[1.0 0.0]", "stay 2", "SUCCESS"]
    world.run(0.1)
    assert update(world, 3, 4, stay=2) == ["#[3.0 0.0]", "SUCCESS"]
    assert world.ask(1, 'fetch "1-1"')[0] == "#[4.0 0.0]"
    assert update(world, 2, 5, stay=2)[0].startswith("FAILED unreachable")
    assert update(world, 1, 5, stay=9)[0].startswith("FAILED range")
    world.cut = set()
    assert update(world, 2, 6, stay=2)[-1] == "SUCCESS"
    assert heal(world) == ("#[6.0 0.0]", [1, 2, 3, 4, 6])


def test_what_is_given_up_is_the_newest_position_in_a_zone_that_lost_its_journal(world):
    stranded(world)
    assert world.ask(3, 'poll "1-1"') == OK
    world.servers[2].journal.clear()
    world.servers[2].start()
    assert heal(world) == ("#[1.0 0.0]", [1])


def test_a_home_that_stalled_does_not_take_the_others_for_dead(world):
    move(world, 2, "1-1", 1)
    home = world.servers[1].zone
    home.home.claim(3, "1-1", world.now)
    home.tick(world.now + 2 * SILENCE)
    assert zone_of(world, "1-1") == 2


def test_a_visitor_who_stops_asking_to_leave_a_cut_off_zone_stays(world):
    move(world, 2, "1-1", 1)
    world.cut = {2}
    phone = world.send(3, 'poll "1-1"', Phone())
    world.servers[3].zone.close(phone)
    world.run(2 * SILENCE)
    assert zone_of(world, "1-1") == 2


def test_zones_at_rest_only_ping(world):
    follow(world, "1-2", "1-1", at=3)
    move(world, 2, "1-1", 1)
    world.run(1)
    world.posted.clear()
    world.run(1)
    assert {type(message) for *_, message in world.posted} == {Ping}


@pytest.mark.parametrize(("old", "new"), [(1, 2), (2, 1), (2, 3)])
def test_nearby_at_home_lists_a_user_at_every_moment_of_a_migration(world, old, new):
    move(world, old, "1-1", 1)
    world.run(1)
    world.send(new, 'poll "1-1"', Phone())
    for _ in range(100):
        assert world.ask(1, "nearby [1 0] 9")[0].startswith('"1-1" [1.0 0.0] ')
        world.run(0.002)
    assert zone_of(world, "1-1") == new


def test_nearby_gives_the_last_known_position_in_a_cut_off_zone_and_says_so(world):
    move(world, 2, "1-1", 1)
    world.run(1)
    world.cut = {2}
    world.run(SILENCE)
    found, *rest = world.ask(1, "nearby [1 0] 9")
    assert (found[:15], rest) == ('"1-1" [1.0 0.0]', ["unheard 2", "SUCCESS"])
