from blank import ROOT, build_sdist, install_and_use, run


def test_the_wheel_works_in_a_blank_environment(tmp_path):
    wheels = list(ROOT.glob("target/wheels/txnstore-*-cp310-abi3-*.whl"))
    assert len(wheels) == 1, "run `make install` first"
    install_and_use(wheels[0], tmp_path)


def test_the_source_distribution_is_whole(tmp_path):
    """Building it takes minutes, which from_source.py does."""
    run("tar", "xf", build_sdist(tmp_path), cwd=tmp_path)
    [unpacked] = tmp_path.glob("txnstore-*/")
    # maturin cuts the workspace down, so Cargo must be free to prune the lock file.
    locked = ["--locked"] if "locked = true" in (unpacked / "pyproject.toml").read_text() else []
    run("cargo", "tree", *locked, "--manifest-path", "bindings-python/Cargo.toml", cwd=unpacked)
    ours = ROOT / "bindings-python" / "python"
    for source in [*ours.rglob("*.py"), *ours.rglob("*.pyi")]:
        assert any(unpacked.glob(f"**/{source.relative_to(ours)}")), f"{source} is missing"
    assert not any(unpacked.rglob("*.so"))
