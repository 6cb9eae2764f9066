"""What an upload does to a model of Moodle."""

import pytest

from nslab.errors import InputError
from tests.grading.platforms.sites import ENGLISH, FINNISH, Moodle, Participant, saved
from tests.support.classroom import Work, write_zip

in_any_language = pytest.mark.parametrize("language", [ENGLISH, FINNISH], ids=["English", "Finnish"])


def upload(prefix):
    return f"{prefix}_assignsubmission_file/hw.ipynb"


ADA = upload("Ada OBrien_1")
BO = upload("Bo Wu_2")


@pytest.fixture
def site():
    return Moodle({1: Participant("Ada O'Brien"), 2: Participant("Bo Wu"), 3: Participant("Cy Lee")})


@pytest.fixture
def teams(site):
    for id, group in {1: "Team A", 2: "Team A", 3: "Team B"}.items():
        site.participants[id].group = group
    return site


@in_any_language
def test_only_our_grades_change(folder, site, language):
    site.language = language
    site.participants[1].comment = site.participants[2].comment = "- clear code"
    site.upload(folder.run({ADA: 7.5, BO: None}, site.export()))
    assert site.grades() == {1: 7.5} and folder.doubts == {}
    assert [person.comment for person in site.participants.values()] == ["- clear code", "- clear code", ""]


@in_any_language
@pytest.mark.parametrize("blind", [False, True])
def test_a_teams_score_goes_to_its_members_and_not_to_the_participant_with_its_id(
    folder, teams, language, blind
):
    teams.language, teams.blind = language, blind
    teams.upload(folder.run({upload("Team A_3"): 8}, teams.export()))
    assert teams.grades() == {1: 8, 2: 8}
    assert folder.members == {"Team A_3": ["1", "2"] if blind else ["Ada O'Brien", "Bo Wu"]}


@in_any_language
@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("team", ["Team C", "Lee", "🚀"])
def test_a_team_that_the_worksheet_lacks_gets_nobodys_row(folder, teams, language, blind, team):
    teams.language, teams.blind = language, blind
    folder.run({upload(f"{team}_3"): 8}, teams.export(), cleared=[f"{team}_3"])
    assert len(folder.rows) == 1 and "afresh" in folder.doubts[f"{team}_3"][0]


@pytest.mark.parametrize(
    "group, folder_name", [("R&D: team_1/2", "Ramp;D team 12"), ("टीम क", "टीम क"), ("7", "7")]
)
def test_a_groups_name_as_moodle_puts_it_in_a_folders(folder, teams, group, folder_name):
    teams.participants[3].group = group
    teams.upload(folder.run({upload(f"{folder_name}_1"): 8}, teams.export()))
    assert teams.grades() == {3: 8}


def test_two_groups_with_one_folder_name_are_in_doubt(folder, teams):
    teams.participants[3].group = "Team_A"
    folder.run({upload("Team A_9"): 8}, teams.export())
    assert folder.doubts == {"Team A_9": ["could be the group Team A or Team_A: rename one in Moodle"]}


def test_the_work_of_those_in_no_group_waits_to_be_cleared(folder, teams):
    teams.participants[3].group = "Default group"
    folder.run({upload("Default group"): 8}, teams.export())
    assert len(folder.rows) == 1
    teams.upload(folder.run({upload("Default group"): 8}, cleared=["Default group"]))
    assert teams.grades() == {3: 8}


def test_an_older_moodle_has_a_folder_for_each_member(folder, teams):
    teams.upload(folder.run({upload("Team A-Ada OBrien_1"): 8, upload("Team A-Bo Wu_2"): 8}, teams.export()))
    assert teams.grades() == {1: 8, 2: 8}


@in_any_language
@pytest.mark.parametrize("names_are_hidden", [False, True])
def test_blind_marking(folder, site, language, names_are_hidden):
    site.language, site.blind = language, names_are_hidden
    site.upload(folder.run({upload(f"{language['Participant'].strip()}_2"): 8}, site.export()))
    assert site.grades() == {2: 8}


@in_any_language
def test_lateness_is_noted_and_holds_nothing(folder, site, language):
    site.language = language
    site.participants[1].status = "Submitted for grading - 2 days 3 hours late - Graded"
    site.participants[2].status = "Submitted for grading - Graded"
    folder.run({ADA: 7, BO: 6}, site.export())
    assert folder.notes == {"Ada OBrien_1": ["Moodle: 2 days 3 hours late"]} and len(folder.rows) == 3


def test_a_second_upload_from_one_worksheet_is_foreseen(folder, site):
    first = site.export()
    site.upload(folder.run({ADA: 5, BO: None}, first))
    assert "Download the worksheet afresh before any later upload" in folder.report
    site.upload(folder.run({ADA: 5, BO: 3}))
    assert site.grades() == {1: 5, 2: 3} and "will skip" not in folder.report

    for export in (None, first):
        site.upload(folder.run({ADA: 6, BO: 3}, export))
        assert site.grades() == {1: 5, 2: 3}
        assert "Moodle will skip the new score of Ada O'Brien: download the worksheet afresh" in folder.report

    site.upload(folder.run({ADA: 6, BO: 3}, site.export()))
    assert site.grades() == {1: 6, 2: 3} and "will skip" not in folder.report


def test_a_used_worksheet_is_noticed(folder, site):
    used = site.export()
    used[2][4] = "3"
    content = folder.run({ADA: 5}, used)
    assert "export.csv is a used worksheet" in folder.report
    with pytest.raises(InputError, match="download the grading worksheet afresh"):
        folder.run({ADA: 5}, content)


def test_rows_that_moodle_would_skip_are_named(folder, site):
    site.maximum = 6
    site.participants[2].locked = True
    folder.run({ADA: 7.5, BO: 3}, site.export())
    assert "Moodle would skip 7.5" in folder.report and "Bo Wu: left as it was (locked" in folder.report
    assert "out of 6. --scale would convert them" in folder.report
    site.upload(folder.run({ADA: 7.5, BO: 3}, scale=True))
    assert site.grades() == {1: 5}


def test_columns_may_be_rearranged_and_the_sheet_saved_with_semicolons(folder, site):
    site.upload(folder.run({"user2.ipynb": 4}, saved([row[::-1] for row in site.export()], ";")))
    assert site.grades() == {2: 4}


@pytest.mark.parametrize(
    "title, instead, complaint",
    [("Maximum grade", "Scale", "graded on a scale"), ("Last modified (grade)", "x", "lacks the column")],
)
def test_a_worksheet_that_cannot_take_points_is_refused(folder, site, title, instead, complaint):
    header, *rows = site.export()
    header[header.index(title)] = instead
    with pytest.raises(InputError, match=complaint):
        folder.run({ADA: 5}, [header, *rows])


@pytest.mark.slow
def test_teams_from_the_download_to_the_upload(tmp_path, source, nslab, teams):
    wrong = Work(source).body("factorial", "return -1")
    write_zip(tmp_path / "class.zip", {upload("Team A_3"): Work(source), upload("Team B_1"): wrong})
    (tmp_path / "worksheet.csv").write_bytes(saved(teams.export()))
    command = ["grade", "a09", "class.zip", "--out", "out", "--sandbox", "off"]
    assert nslab(*command, "--gradebook", "worksheet.csv")[0] == 0
    (tmp_path / "worksheet.csv").unlink()
    (tmp_path / "marks.csv").write_text("student,question,mark\nTeam B_1,factorial,1\n")
    assert nslab(*command, "--marks", "marks.csv")[0] == 0
    teams.upload((tmp_path / "out/gradebook.csv").read_bytes())
    assert teams.grades() == {1: 9, 2: 9, 3: 7}
