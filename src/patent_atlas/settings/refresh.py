"""Refreshes that run themselves, and where builds run."""

from pydantic import Field

from patent_atlas.settings.section import Section


class RefreshSettings(Section):
    """Refreshes that run themselves, and where builds run."""

    schedule: str | None = None
    """When to refresh while the Dagster daemon runs, as a cron line. "0 6 * * 3" is 06:00 on Wednesdays."""
    timezone: str = "UTC"
    """The schedule's time zone, such as "Europe/London"."""
    sensor: bool = False
    """Refresh whenever the source has a new release, while the Dagster daemon runs."""
    sensor_seconds: int = Field(3600, ge=1)
    """How often the sensor looks."""
    max_age_days: int = Field(400, ge=0)
    """The check is_recent fails when the newest patent is older than this; 0 means never. Builds go on."""
    executor: str = Field("local", pattern=r"^(local|(tcp|tls)://\S+)$")
    """Where yearly stages run: "local", or a Dask scheduler such as "tcp://10.0.0.5:8786". Its workers must see the
    project folder at the same path."""
