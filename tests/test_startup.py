"""What a new process imports, and where it keeps compiled code when the install is read-only."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import zerosum

needs_owners = pytest.mark.skipif(not hasattr(os, "getuid"), reason="needs POSIX file owners")

SMALL_KERNEL = """
import numpy as np
from zerosum.games.kernels import draw_entries as kernel
print(kernel(np.array([0, 2]), np.array([0.5, 1]), np.array([0]), np.array([0.7])))
print(len(kernel.stats.cache_hits))
"""


@pytest.fixture
def locked(tmp_path):
    """Runs Python on a copy of the package where no cache can be made, nor one in the home.

    Files stand where the folders would go, which stops root as well.
    """
    package = tmp_path / "site" / "zerosum"
    source = Path(zerosum.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for marker in package.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "tmp").mkdir()
    places = {"PYTHONPATH": "site", "HOME": "home", "TMPDIR": "tmp"}
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}
    environment |= {name: str(tmp_path / place) for name, place in places.items()}

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@needs_owners
def test_a_read_only_install_compiles_once_and_says_so(locked, tmp_path):
    first, second = (locked("-m", "zerosum", "solve", "goofspiel:cards=2") for _ in range(2))
    assert "value" in first.stdout and first.stdout == second.stdout
    assert first.stderr.count("Compiling") == 1 and second.stderr == ""
    (folder,) = (tmp_path / "tmp").iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700 and any(folder.rglob("*.nbc"))


@needs_owners
@pytest.mark.parametrize("fault", ["open to others", "a link"])
def test_a_folder_that_others_could_fill_is_never_used(locked, tmp_path, fault):
    folder, real = tmp_path / "tmp" / f"zerosum-{os.getuid()}", tmp_path / "real"
    real.mkdir(0o700)
    if fault == "a link":
        folder.symlink_to(real)
    else:
        real.rename(folder).chmod(0o777)
    assert locked("-c", SMALL_KERNEL).stdout.split() == ["[1]", "0"]
    assert not any(folder.iterdir())


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "zerosum", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "cyclopts" in loaded and "solve" in done.stdout
    assert not loaded & {"numpy", "numba", "scipy", "matplotlib", "jax"}


def test_a_cached_kernel_notices_an_edit_to_its_helpers_file(tmp_path):
    (tmp_path / "caller.py").write_text(
        "from helper import answer\nfrom zerosum.compiling import kernel\n"
        "def ask():\n    return answer()\n"
        "print(kernel(ask, uses=['helper.py'])())\n"
    )
    for answer in "1", "22":
        (tmp_path / "helper.py").write_text(
            f"from zerosum.compiling import inner\n@inner\ndef answer():\n    return {answer}\n"
        )
        command = [sys.executable, tmp_path / "caller.py"]
        assert subprocess.check_output(command, text=True).strip() == answer


def test_a_disk_too_full_for_compiled_code_stops_nothing(tmp_path):
    resource = pytest.importorskip("resource")
    done = subprocess.run(
        [sys.executable, "-c", SMALL_KERNEL],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == ["[1]", "0"], done.stderr
    assert not any(tmp_path.rglob("*.nbc"))
