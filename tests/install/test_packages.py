"""What CPack makes."""

import shutil

import pytest


def pack(shell, generator, pattern):
    shell.run("cpack", "--config", shell.build / "CPackConfig.cmake", "-G", generator, "-B", ".")
    (package,) = shell.folder.glob(pattern)
    return package


def test_the_tarball(user, shell):
    tarball = pack(shell, "TGZ", "*.tar.gz")
    shell.run("tar", "xf", tarball)
    user.passes_conntest(shell.folder / tarball.name.removesuffix(".tar.gz") / "bin/sluice")


def test_the_deb(user, shell):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("making a .deb needs dpkg-dev")
    deb = pack(shell, "DEB", "*.deb")
    depends = shell.run("dpkg-deb", "--field", deb, "Depends").strip()
    assert "libzmq5" in depends
    assert "sluice" not in depends
    shell.run("dpkg-checkbuilddeps", "-I", "-d", depends, "/dev/null")

    # Into a folder, since a test must leave the system as it is.
    root = shell.folder / "root"
    shell.run("dpkg-deb", "--extract", deb, root)
    user.passes_conntest(root / "usr/bin/sluice")
    site = shell.folder / "site"
    site.mkdir()
    add = f"import site; site.addsitedir('{root}/usr/lib/python3/dist-packages')"
    (site / "sitecustomize.py").write_text(add)
    user.streams_in_python(user.needs_python(), root, PYTHONPATH=site)
