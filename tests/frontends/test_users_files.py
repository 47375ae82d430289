"""No command replaces a file that opconform didn't write."""

from pathlib import Path

import pytest

from opconform.cli import main

RUN = ["run", "ops", "--op", "Abs", "-b", "reference", "-j1"]
FORMS = ("html", "markdown", "junit", "csv", "json", "text")
OURS = ("index.html", "results.jsonl", "results.previous.jsonl")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("after_a_run", [False, True])
@pytest.mark.parametrize("names", [*([name] for name in OURS), OURS])
def test_a_run_refuses_a_folder_in_which_a_file_of_its_name_is_the_users(names, after_a_run):
    if after_a_run:
        assert main([*RUN, "--out", "."]) == 0
    for name in names:
        Path(name).write_text('{"format": 1, "mine": true}\n')
    for options in ([], ["--resume"]):
        assert main([*RUN, "--out", ".", *options]) == 2
    assert all("mine" in Path(name).read_text() for name in names)


@pytest.mark.parametrize("form", FORMS)
def test_a_report_replaces_only_an_earlier_report_or_an_empty_file(form, capsys):
    main(RUN)
    report = ["report", "opconform-results", "--format", form, "--out"]
    Path("empty").touch()
    assert [main([*report, "empty"]), main([*report, "empty"])] == [0, 0]
    for text in ("format: 1\ncases: []\n", "# Operator conformance\n\nMy notes.\n"):
        Path("a.yaml").write_text(text)
        assert main([*report, "a.yaml"]) == 2
        assert "would be lost" in capsys.readouterr().err
        assert Path("a.yaml").read_text() == text


def test_a_report_leaves_a_page_beside_the_results_alone():
    main(RUN)
    Path("opconform-results/index.html").write_text("mine")
    assert main(["report", "opconform-results"]) == 2
    assert Path("opconform-results/index.html").read_text() == "mine"
