"""Groups on Canvas and from a roster; and several submissions for one row."""

import pytest

from nslab.errors import InputError
from tests.grading.platforms.sites import Canvas, Moodle, Participant

CANVAS_GROUPS = [
    [
        "name",
        "canvas_user_id",
        "user_id",
        "login_id",
        "sections",
        "group_name",
        "canvas_group_id",
        "group_id",
    ],
    ["Lee, Ada", "11", "", "user11", "A", "Team A", "12", ""],
    ["Wu, Bo", "12", "", "user12", "A", "Team A", "12", ""],
    ["Ito, Cy", "13", "", "user13", "A", "Team_1", "11", ""],
    ["Roy, Di", "14", "", "user14", "A", "", "", ""],
]
PLAIN = [["Team", "Name"], ["Team A", "Ada Lee"], ["team a", "Bo Wu"], ["Team_1", "Cy Ito"], ["", "Di Roy"]]


@pytest.fixture
def site():
    return Canvas({11: "Lee, Ada", 12: "Wu, Bo", 13: "Ito, Cy", 14: "Roy, Di"}, {77: ("a01", 9)})


def scores(site):
    return {student: score for (student, _), score in site.grades.items()}


@pytest.mark.parametrize("roster", [CANVAS_GROUPS, PLAIN], ids=["from Canvas", "plain"])
@pytest.mark.parametrize(
    "uploads",
    [
        ["teama_12_501_hw.ipynb", "team_1_13_502_hw.ipynb", "roydi_14_503_hw.ipynb"],
        ["wubo_12_501_hw.ipynb", "itocy_13_502_hw.ipynb", "roydi_14_503_1_hw.ipynb"],
        ["team-a.ipynb", "Team 1.ipynb", "di_roy.ipynb"],
        ["ada lee/hw.ipynb", "Ito, Cy/hw.ipynb", "diroy/hw.ipynb"],
    ],
    ids=["Canvas groups", "Canvas members", "named for groups", "named for members"],
)
@pytest.mark.parametrize("with_export", [True, False])
def test_every_member_gets_the_groups_score(folder, site, roster, uploads, with_export):
    content = folder.run(dict(zip(uploads, [8, 5, 3])), site.export() if with_export else None, roster)
    assert folder.doubts == {} and sorted(map(len, folder.members.values())) == [1, 2]
    assert [row[3] for row in folder.rows[1:]] == ["8", "8", "5", "3"]
    if with_export:
        site.upload(content)
        assert scores(site) == {11: 8, 12: 8, 13: 5, 14: 3}


def test_a_roster_alone_gives_a_row_for_each_member_and_is_remembered(folder):
    folder.run({"Team A.ipynb": None}, roster=PLAIN)
    folder.run({"Team A.ipynb": 8, "cy ito.ipynb": None})
    assert folder.rows == [
        ["student", "id", "group", "score", "held"],
        ["Ada Lee", "", "Team A", "8", ""],
        ["Bo Wu", "", "Team A", "8", ""],
        ["Cy Ito", "", "Team_1", "", "not fully marked"],
        ["Di Roy", "", "", "", "no submission"],
    ]


def test_a_roster_makes_groups_of_an_individual_moodle_assignment(folder):
    site = Moodle({1: Participant("Ada Lee"), 2: Participant("Bo Wu"), 3: Participant("Cy Ito")})
    site.upload(folder.run({"Bo Wu_2_assignsubmission_file/hw.ipynb": 8}, site.export(), PLAIN))
    assert site.grades() == {1: 8, 2: 8}


def test_without_a_roster_canvas_is_left_to_pass_a_groups_score_on(folder, site):
    folder.run({"teama_12_501_hw.ipynb": 8}, site.export())
    assert [row[1] for row in folder.rows[1:]] == ["12"]
    assert "Canvas gives the score to every member" in folder.notes["teama_12"][0]
    folder.run({"teama_12_501_hw.ipynb": 8, "teama_11_507_hw.ipynb": 9})
    assert len(folder.rows) == 1 and list(folder.doubts) == ["teama_11", "teama_12"]


def test_members_who_are_graded_one_by_one_keep_their_own_scores(folder, site):
    uploads = {"leeada_11_501_hw.ipynb": 8, "wubo_12_501_hw.ipynb": 6}
    site.upload(folder.run(uploads, site.export(), CANVAS_GROUPS))
    assert scores(site) == {11: 8, 12: 6}


@pytest.mark.parametrize(
    "cleared, expected",
    [([], {}), (["Bo Wu"], {11: 6, 12: 6}), (["Team A"], {11: 8, 12: 8}), (["Team A", "Bo Wu"], {12: 6})],
)
def test_of_two_submissions_for_a_group_the_one_that_is_cleared_counts(folder, site, cleared, expected):
    site.upload(folder.run({"Team A.ipynb": 8, "Bo Wu.ipynb": 6}, site.export(), PLAIN, cleared))
    assert scores(site) == expected
    assert folder.doubts["Bo Wu"] == [
        "Bo Wu and Team A are each for Team A: clear the one that counts, or --drop the other"
    ]


def test_two_files_for_one_student_are_both_held(folder, site):
    folder.run({"user11.ipynb": 8, "ada lee (1).ipynb": 6}, site.export())
    assert len(folder.doubts) == 2 and len(folder.rows) == 1
    folder.run({"user11.ipynb": 8, "ada lee (1).ipynb": 6}, cleared=list(folder.doubts))
    assert len(folder.rows) == 1 and "have different scores" in folder.report


def test_a_roster_that_disagrees_with_canvas_holds_the_group(folder, site):
    folder.run({"teamb_12_501_hw.ipynb": 8}, site.export(), PLAIN)
    assert folder.doubts == {"teamb_12": ["is named teamb in Canvas, but the roster has Wu, Bo in Team A"]}
    folder.run({"Team A.ipynb": 8}, roster=[*PLAIN, ["Team A", "Eve Fox"]])
    assert "the roster has Eve Fox in Team A, but no one row" in folder.doubts["Team A"][0]
    assert "replaces it" in folder.report and len(folder.rows) == 1


def test_a_groups_number_is_not_taken_for_a_students_id(folder, site):
    folder.run({"team_11_13_502_hw.ipynb": 8}, site.export())
    assert "could be Lee, Ada (11) or Ito, Cy (13)" in folder.doubts["team_11"][0]


@pytest.mark.parametrize(
    "roster, complaint",
    [
        ([*PLAIN, ["Team B", "bo wu"]], "line 6: an earlier row has bo wu in another group"),
        ([*PLAIN, ["Team B", ""]], "line 6: the group 'Team B' has no member"),
        ([*PLAIN, ["Team B", "Fox", "Eve"]], "line 6: more cells"),
        (PLAIN[:1], "no students"),
        ([["who", "with"], ["Ada", "Bo"]], "expected a header row with `name`"),
    ],
)
def test_a_bad_roster_is_refused(folder, roster, complaint):
    with pytest.raises(InputError, match=complaint):
        folder.run({"ada.ipynb": 1}, roster=roster)
