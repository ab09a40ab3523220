"""What the records of languages use to drive their compilers."""

from pathlib import Path

from lti_grader.languages.toolchain import OWN_FOLDER


def support_files(*names: str) -> dict[str, str]:
    """Files of `support/`, by the paths that a build gives them."""
    folder = Path(__file__).with_name("support")
    return {f"{OWN_FOLDER}/{name}": (folder / name).read_text(encoding="utf-8") for name in names}
