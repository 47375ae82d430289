from guides import follow


def test_each_command_prints_what_the_guide_shows(tmp_path):
    follow("kernels.md", tmp_path)
