"""``lti-grader platform``: connecting an LMS."""

import json
from collections.abc import Mapping

import click

from lti_grader.cli.root import cli

platform_id = click.argument("platform_id", metavar="ID", type=click.IntRange(1, 2**31 - 1))


@cli.group()
def platform() -> None:
    """Connect Moodle, Canvas or another LTI 1.3 platform."""


@platform.command()
def invite() -> None:
    """Print an address that registers one platform. Paste it into the LMS."""
    from lti_grader.lti.platform import is_secure
    from lti_grader.services.platforms import registrations
    from lti_grader.services.site import open_site

    site = open_site()
    if not is_secure(site.settings.url):
        raise click.ClickException("Set LTI_GRADER_URL to the tool's public https address first.")
    with site.database.write() as db:
        address = registrations.invite(db, site)
    click.echo(address)
    click.echo(
        f"It works once, within {registrations.INVITATION_LASTS.days} days, while the tool is running.",
        err=True,
    )


@platform.command()
@click.option(
    "--issuer", required=True, help="Moodle's “Platform ID”; for Canvas, https://canvas.instructure.com."
)
@click.option("--client-id", required=True)
@click.option("--deployment-id", "deployment_ids", multiple=True, help="Repeat it for several.")
@click.option("--any-deployment", is_flag=True, help="Accept every deployment of this client.")
@click.option("--auth-url", required=True, help="The OpenID authentication request URL.")
@click.option("--token-url", required=True, help="The access token URL.")
@click.option("--jwks-url", required=True, help="The platform's public key set URL.")
@click.option("--token-audience", help="The audience of token requests, if it is not the token URL.")
@click.option(
    "--origin", "origins", multiple=True, help="Another address of the LMS, such as a Canvas school's."
)
@click.option("--name", default="", help="A name for the list.")
def add(
    issuer: str,
    client_id: str,
    deployment_ids: tuple[str, ...],
    any_deployment: bool,
    auth_url: str,
    token_url: str,
    jwks_url: str,
    token_audience: str | None,
    origins: tuple[str, ...],
    name: str,
) -> None:
    """Register a platform by hand. Run it again to correct an address or to add a deployment."""
    from lti_grader.lti.platform import Registration
    from lti_grader.lti.tool import Tool
    from lti_grader.services.platforms import registrations
    from lti_grader.services.site import open_site

    if not (deployment_ids or any_deployment):
        raise click.UsageError("Give --deployment-id, or --any-deployment.")
    wanted = Registration(
        issuer=issuer.strip(),
        client_id=client_id.strip(),
        auth_url=auth_url.strip(),
        token_url=token_url.strip(),
        jwks_url=jwks_url.strip(),
        token_audience=token_audience,
        deployment_ids=tuple(value.strip() for value in deployment_ids),
        any_deployment=any_deployment,
        service_origins=origins,
    )
    site = open_site()
    with site.database.write() as db:
        added = registrations.add(db, site, wanted, name)
    tool = Tool(site.settings.url)
    click.echo(f"Registered platform {added.id}. The LMS needs these addresses:")
    click.echo(f"  Launch and redirect  {tool.launch_url}")
    click.echo(f"  Login                {tool.login_url}")
    click.echo(f"  Public key set       {tool.jwks_url}")
    if "url" not in site.settings.model_fields_set:
        click.echo("LTI_GRADER_URL is not set, so these serve this machine only, on serve's port.", err=True)


@platform.command("canvas-json")
def canvas_json() -> None:
    """Print the JSON for a Canvas developer key."""
    from lti_grader.config import load_settings
    from lti_grader.lti.tool import Tool

    click.echo(json.dumps(Tool(load_settings().url).canvas_configuration(), indent=2))


@platform.command("list")
@click.option("--json", "as_json", is_flag=True, help="A JSON line a platform.")
def list_platforms(as_json: bool) -> None:
    """List the registered platforms."""
    from lti_grader.services.platforms import registrations
    from lti_grader.services.site import open_existing

    with open_existing().database.read() as db:
        rows = [
            {
                "id": one.id,
                "name": one.name or one.product,
                "enabled": one.enabled,
                "issuer": one.issuer,
                "client_id": one.client_id,
                "deployments": sorted(deployment.deployment_id for deployment in one.deployments),
                "courses": courses,
                "last_launch": one.last_launch_at and one.last_launch_at.isoformat(timespec="minutes"),
            }
            for one, courses in registrations.with_course_counts(db)
        ]
    for row in rows:
        click.echo(json.dumps(row) if as_json else _described(row))
    if not rows:
        click.echo("No platform is registered. Start with: lti-grader platform invite", err=True)


def _described(row: Mapping[str, object]) -> str:
    heading = f"{row['id']}  {row['name']}".rstrip() + ("" if row["enabled"] else "  (disabled)")
    facts = {name: row[name] for name in ("issuer", "client_id", "deployments", "courses", "last_launch")}
    shown = {name: ", ".join(value) if isinstance(value, list) else value for name, value in facts.items()}
    lines = [
        f"   {name.replace('_', ' '):12} {'none' if value in (None, '') else value}"
        for name, value in shown.items()
    ]
    return "\n".join([heading, *lines])


@platform.command()
@platform_id
def disable(platform_id: int) -> None:
    """Stop a platform's launches, sessions and deliveries. Its data stays."""
    _set_enabled(platform_id, False)


@platform.command()
@platform_id
def enable(platform_id: int) -> None:
    """Switch a disabled platform on again."""
    _set_enabled(platform_id, True)


def _set_enabled(platform_id: int, enabled: bool) -> None:
    from lti_grader.services.platforms import registrations
    from lti_grader.services.site import open_existing

    with open_existing().database.write() as db:
        registrations.set_enabled(db, registrations.get(db, platform_id), enabled)
    click.echo(f"Platform {platform_id} is {'enabled' if enabled else 'disabled'}.")


@platform.command()
@platform_id
def diagnose(platform_id: int) -> None:
    """Try each setting against the running platform and tool. Exits 1 if one is wrong."""
    from lti_grader.services.platforms import registrations
    from lti_grader.services.site import open_existing

    wrong = False
    for setting, problem in registrations.diagnose(open_existing(), platform_id):
        click.echo(f"WRONG  {setting}: {problem}" if problem else f"ok     {setting}")
        wrong = wrong or problem is not None
    raise SystemExit(int(wrong))
