"""Installations that compile everything, which `make soak` runs."""

from blank import ROOT, build_sdist, install_and_use


def test_the_source_distribution_installs(tmp_path):
    install_and_use(build_sdist(tmp_path), tmp_path)


def test_the_last_commit_installs_from_a_git_url(tmp_path):
    install_and_use(f"git+{ROOT.as_uri()}", tmp_path)
