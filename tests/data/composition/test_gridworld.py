import random
from xml.etree import ElementTree

import pytest

from nslab import data, viz
from nslab.errors import InputError


def test_moves_go_where_they_say_and_stop_at_walls():
    corner = data.GridWorld((0, 0), {"cat": (1, 0)})
    squares = {move: corner.after(move).agent for move in data.GRID_MOVES}
    assert squares == {"north": (0, 1), "south": (0, 0), "east": (1, 0), "west": (0, 0)}
    far = corner._replace(agent=(4, 4))
    assert far.after("north") == far.after("east") == far


def test_a_deed_needs_a_thing_underfoot_and_leaves_the_earlier_moment_alone():
    world = data.GridWorld((0, 0), {"cat": (1, 0), "key": (2, 2)})
    assert world.after("pick up") == world
    later = world.after("east").after("transform")
    assert later.deeds == (("transform", "cat"),)
    assert later.things["cat"] not in [(1, 0), (2, 2)]
    assert later == world.after("east").after("transform")
    assert world.things == {"cat": (1, 0), "key": (2, 2)}


def test_things_stay_apart_and_inside_on_a_random_walk():
    rng = random.Random(0)
    world = data.sample_grid_world("owl", 0, things=8, size=3)
    names = list(world.things)
    for _ in range(300):
        world = world.after(rng.choice(data.GRID_ACTIONS))
        assert list(world.things) == names
        assert len(set(world.things.values())) == 8
        assert all(0 <= at < 3 for square in [world.agent, *world.things.values()] for at in square)
    assert len(world.deeds) > 10


def test_a_sampled_room_does_not_give_its_thing_away():
    worlds = [data.sample_grid_world("owl", seed) for seed in range(60)]
    assert {list(world.things).index("owl") for world in worlds} == {0, 1, 2, 3}
    assert all(world.agent not in world.things.values() for world in worlds)
    assert worlds[7] == data.sample_grid_world("owl", 7)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"thing": "yak"}, "yak"),
        ({"size": 21}, "2 to 20"),
        ({"size": 2}, "1 to 3"),
        ({"things": 0}, "1 to 16"),
    ],
    ids=["thing", "size", "crowded", "empty"],
)
def test_a_room_that_cannot_be_made_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        data.sample_grid_world(**{"thing": "owl", "seed": 0, **settings})


def test_an_unknown_action_is_refused():
    with pytest.raises(InputError, match="jump"):
        data.sample_grid_world("owl", 0).after("jump")


def test_the_drawing_has_north_at_the_top_and_keeps_names_as_text():
    world = data.GridWorld((0, 0), {"<b>": (0, 4), "key": (3, 0)}, (("pick up", "key"),) * 2)
    root = ElementTree.fromstring(viz.draw_grid_world(world, {"key": viz.BLUE}).svg)
    texts = {node.text: float(node.get("y")) for node in root.iterfind(".//{*}text")}
    assert texts["<b>"] < texts["key"] < texts["pick up key × 2"]
