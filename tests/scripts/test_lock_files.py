"""The linter notices a lock that no longer goes with its requirements."""

import pytest

from scripts.dev import lock_files


@pytest.fixture
def faults_after(tmp_path):
    """Of the project's own lock, once a text is replaced in it or in environment.yml."""

    def edit(edited, old, new):
        for file in (lock_files.LOCK, lock_files.ENVIRONMENT):
            text = file.read_text()
            (tmp_path / file.name).write_text(
                text.replace(old, new) if file.name == edited else text
            )
        return lock_files.disagreements(tmp_path / "environment.lock", tmp_path / "environment.yml")

    return edit


def test_a_comment_changes_nothing(faults_after):
    assert faults_after("environment.yml", "# Build", "# To build") == []


@pytest.mark.parametrize(
    ("edited", "old", "new", "words"),
    [
        ("environment.yml", "- ninja=", "- ninja=9", "no package for 'ninja=9"),
        ("environment.yml", "- ninja=", "# ninja=", "only one of environment.yml and its lock"),
        ("environment.yml", " omp*", " tbb*", "no package for 'onednn"),
        ("environment.lock", "/ninja-", "/ninja-9", "no package for 'ninja="),
    ],
)
def test_a_change_of_either_file_is_a_fault(faults_after, edited, old, new, words):
    assert any(words in fault for fault in faults_after(edited, old, new))
