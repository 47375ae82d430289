from guides import follow


def test_each_command_prints_what_the_tutorial_shows(tmp_path):
    follow("tutorial.md", tmp_path)


def test_the_readmes_bug_shows_as_printed(tmp_path):
    follow("../README.md", tmp_path)
