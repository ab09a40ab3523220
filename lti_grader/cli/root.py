"""The root command, which turns bad input into one line on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from lti_grader.errors import UserError


@contextmanager
def _in_one_line() -> Iterator[None]:
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        # Without its context Click leaves out the usage lines.
        raise click.UsageError(error.format_message()) from error
    except UserError as error:
        raise click.ClickException(str(error)) from error
    except OSError as error:
        if error.filename is None:
            raise
        raise click.ClickException(f"{error.filename}: {error.strerror}") from error


class OneLineErrors(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _in_one_line():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _in_one_line():
            return super().invoke(ctx)


@click.group(cls=OneLineErrors, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lti-grader")
def cli() -> None:
    """Mark programs and estimate exam marks, in Moodle and Canvas."""
