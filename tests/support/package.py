"""Installs copies of the package that a test can replace or delete."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

PROJECT_ROOT = Path(__file__).parents[2]


def install_package(site_directory, source_root=PROJECT_ROOT):
    """Install the project in `source_root` with the wheel's layout, replacing any earlier copy, as pip does.

    Return the package's directory.
    """
    package_directory = site_directory / "antidrift"
    new_directory = site_directory / "~new"
    old_directory = site_directory / "~old"
    shutil.copytree(source_root / "antidrift", new_directory)
    shutil.copytree(source_root / "migrations", new_directory / "migrations")
    # Renames, since a running daemon would take a slow copy for the removal of its package.
    if package_directory.exists():
        package_directory.rename(old_directory)
    new_directory.rename(package_directory)
    if old_directory.exists():
        shutil.rmtree(old_directory)
    return package_directory


class Environment:
    """A virtual environment with a copy of the package. Its dependencies are symlinks that a test can delete."""

    def __init__(self, directory):
        self.directory = directory
        venv.create(directory, symlinks=True)
        install_package(self.site_directory)
        for entry in map(Path, sys.path):
            if (entry / "msgspec").is_dir():
                self._link_dependencies(entry)

    @property
    def site_directory(self):
        return next(self.directory.glob("lib/python*/site-packages"))

    @property
    def interpreter(self):
        return self.directory / "bin/python"

    def move(self, name="moved"):
        self.directory = self.directory.rename(self.directory.with_name(name))

    def run_cli(self, repo, *args, exit_code=0):
        command = [self.interpreter, "-P", "-m", "antidrift", *args]
        result = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, timeout=120)
        assert result.returncode == exit_code, result.stdout + result.stderr
        return result

    def _link_dependencies(self, source_directory):
        for path in source_directory.iterdir():
            if "antidrift" not in path.name and path.suffix != ".pth":
                (self.site_directory / path.name).symlink_to(path)
