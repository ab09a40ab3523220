"""``lti-grader keys``: the tool's signing keys."""

import click

from lti_grader.cli.root import cli


@cli.group()
def keys() -> None:
    """List and rotate the tool's signing keys."""


@keys.command("list")
def list_keys() -> None:
    """List the published keys."""
    from lti_grader.services.platforms import signing_keys
    from lti_grader.services.site import open_existing

    site = open_existing()
    with site.database.write() as db:
        signing_keys.ensure(db, site)
        published = signing_keys.published(db)
    for key in published:
        state = "signing" if key is signing_keys.signer(published) else "published"
        until = f", withdrawn at {key.retires_at:%Y-%m-%d %H:%M} UTC" if key.retires_at else ""
        click.echo(f"{key.kid}  {state}; signs from {key.signs_from:%Y-%m-%d %H:%M} UTC{until}")


@keys.command()
@click.option("--now", "at_once", is_flag=True, help="Withdraw the old keys at once, as after a leak.")
def rotate(at_once: bool) -> None:
    """Publish a new key, which starts to sign a day later. Nothing needs a restart."""
    from lti_grader.services.platforms import signing_keys
    from lti_grader.services.site import open_existing

    site = open_existing()
    with site.database.write() as db:
        key = signing_keys.rotate(db, site, at_once=at_once)
    click.echo(f"{key.kid} is published, and signs from {key.signs_from:%Y-%m-%d %H:%M} UTC.")
