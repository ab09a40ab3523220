from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]


def files_in(folder):
    return {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / folder).rglob("*.*")
        if "__pycache__" not in path.parts
    }


def test_the_wheel_holds_templates_static_files_and_migrations(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    needed = files_in("lti_grader") | {f"lti_grader/{name}" for name in files_in("templates")}
    assert needed - set(ZipFile(wheel).namelist()) == set()
