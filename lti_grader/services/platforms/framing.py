"""The addresses from which platforms may show the tool in a frame."""

from urllib.parse import urlsplit

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.platforms import Platform


def origins_of(platform: Platform) -> list[str]:
    addresses = map(urlsplit, [platform.issuer, platform.auth_url, *platform.origins])
    origins = {f"{parts.scheme}://{parts.netloc}" for parts in addresses if parts.scheme in ("http", "https")}
    # These go into a header, where a space or a semicolon would start something else.
    return sorted(origin for origin in origins if origin.isascii() and not set(origin) & set(" ;,'*@"))


def all_origins(db: Session) -> list[str]:
    platforms = db.scalars(select(Platform).where(Platform.enabled))
    return sorted({origin for platform in platforms for origin in origins_of(platform)})
