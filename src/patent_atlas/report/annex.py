"""What any report says about its data and settings, so that the work can be repeated."""

from importlib.metadata import version
from pathlib import Path

from patent_atlas.corpus.view import Corpus
from patent_atlas.project import SETTINGS_FILE, Project

_SHARED_SOURCE_KEYS = ("path", "cpc", "size", "span", "seed", "columns")


def corpus_annex(project: Project, corpus: Corpus) -> dict[str, str]:
    """The data's credit, release and limits."""
    release = project.store.snapshot("source_release")
    files = [f"{name} ({digest[:12]})" for name, digest in release.table(columns=["file", "hash"]).rows()]
    years = [int(year) for year in corpus.years]
    gaps = sorted(set(range(years[0], years[-1] + 1)) - set(years))
    limits = [
        *release.meta["caveats"],
        "Only titles and abstracts are read; claims and descriptions are not.",
        "A patent is granted some years after it is filed, so recent work is missing.",
        *([f"These years were not built: {', '.join(map(str, gaps))}."] if gaps else []),
    ]
    dates = f", dated {corpus.first_date()} to {corpus.last_date()}" if corpus.last_date() else ""
    return {
        "Data": release.meta["credit"] or "The user's own table.",
        "Release": f"{corpus.size:,} documents{dates}. Files and their XXH3 hashes: {'; '.join(files[:12])}"
        + (f"; and {len(files) - 12:,} more." if len(files) > 12 else "."),
        "Coverage limits": " ".join(limits),
        "Software": f"Patent Atlas {version('patent-atlas')}",
    }


def project_settings(project: Project) -> dict[str, str]:
    """atlas.toml with the settings that differ from the defaults, less what describes the analyst's own machines."""
    import tomlkit

    values = project.settings.model_dump(mode="json", exclude_defaults=True, exclude={"refresh", "build"})
    values["source"] = {"kind": project.settings.source.kind} | {
        key: value for key, value in values.get("source", {}).items() if key in _SHARED_SOURCE_KEYS
    }
    return {SETTINGS_FILE: tomlkit.dumps({name: _without_folders(table) for name, table in values.items() if table})}


def _without_folders(table: dict[str, object]) -> dict[str, object]:
    return {
        key: Path(value).name if isinstance(value, str) and Path(value).expanduser().is_absolute() else value
        for key, value in table.items()
    }
