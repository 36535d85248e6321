"""Google's public patent tables on BigQuery: one capped query, whose result is kept as Parquet."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from patent_atlas.errors import AtlasError, import_extra
from patent_atlas.progress import log, progress
from patent_atlas.sources.mirror import Mirror
from patent_atlas.sources.numbers import grant_type, stored_ids
from patent_atlas.sources.source import Part, Reject, Source, UnreachableError, from_lists, unless_offline
from patent_atlas.store.files import replacing
from patent_atlas.store.hashing import digest

PUBLICATIONS = "patents-public-data.patents.publications"
RESEARCH = "patents-public-data.google_patents_research.publications"
DOLLARS_PER_TIB = 6.25
_BATCH = 50_000
_TIMEOUT = 60

# Before 2001, B1 and B2 were re-examination certificates that reuse their patent's number.
_QUERY = """
SELECT
  p.publication_number, p.kind_code AS kind,
  IF(p.grant_date > 0, p.grant_date, p.publication_date) AS day,
  (SELECT t.text FROM UNNEST(p.title_localized) t WHERE t.language = 'en' LIMIT 1) AS title,
  (SELECT t.text FROM UNNEST(p.abstract_localized) t WHERE t.language = 'en' LIMIT 1) AS abstract,
  ARRAY(SELECT c.publication_number FROM UNNEST(p.citation) c WHERE c.publication_number != '') AS citations,
  ARRAY(SELECT i.name FROM UNNEST(p.inventor_harmonized) i WHERE i.name != '') AS inventors,
  ARRAY(SELECT a.name FROM UNNEST(p.assignee_harmonized) a WHERE a.name != '') AS assignees,
  ARRAY(SELECT c.code FROM UNNEST(p.cpc) c WHERE c.code != '') AS cpc{columns}
FROM `{publications}` p{join}
WHERE p.country_code = 'US'
  AND IF(p.grant_date > 0, p.grant_date, p.publication_date) >= @first_day
  AND (
    p.kind_code IN ('A', 'E', 'E1', 'H', 'H1', 'P', 'P2', 'P3', 'S', 'S1')
    OR (p.kind_code IN ('B1', 'B2') AND p.publication_date >= 20010101)
    OR (@applications AND p.kind_code IN ('A1', 'P1'))
  )
  AND (@cpc = '' OR EXISTS (SELECT 1 FROM UNNEST(p.cpc) c WHERE REGEXP_CONTAINS(c.code, @cpc)))
"""


class BigQuery(Source):
    """US publications with, unless it is turned off, the research table's top terms and vectors."""

    credit = "Google Patents Public Data by IFI CLAIMS Patent Services and Google (CC BY 4.0)."
    caveats = ("Inventors are known by harmonised name only: equal names may be different people.",)

    @property
    def _mirror(self) -> Mirror:
        return Mirror(self.downloads / "bigquery")

    def first_year(self) -> int:
        return 1976

    def files(self) -> list[Path]:
        if not self._mirror.is_whole():
            raise AtlasError("BigQuery has not been queried yet. Run `patent-atlas build`.")
        if not self._answers_settings():
            raise AtlasError("The source's settings have changed since BigQuery was queried. Run `patent-atlas build`.")
        return self._mirror.files()

    def news(self) -> str | None:
        with self._client() as client:
            return self._news(self._modified(client))

    def fetch(self) -> None:
        """Query only if the tables or the question have changed. Asking when they changed is free."""
        with unless_offline(self._answers_settings()), self._client() as client:
            modified = self._modified(client)
            if name := self._news(modified):
                path = self._mirror.folder / name / "publications.parquet"
                if not path.exists():
                    self._save(self._query(client), path)
                first_year = self.project.settings.corpus.first_year
                self._mirror.publish([path], modified=modified, question=self._question(), first_year=first_year)

    def read(self, part: Part, reject: Reject) -> Iterator[pl.DataFrame]:
        import pyarrow.parquet as pq

        column = "cpc" if part == "classifications" else part
        with pq.ParquetFile(self.files()[0]) as file:
            names = file.schema_arrow.names
            if part == "patents":
                wanted = [name for name in names if name not in ("citations", "inventors", "assignees", "cpc")]
            elif column in names:
                wanted = ["publication_number", column]
            else:
                return
            for batch in file.iter_batches(_BATCH, columns=wanted):
                rows = pl.DataFrame(batch)
                rows = rows.with_columns(patent_id=stored_ids(rows["publication_number"]))
                yield from [_patents(rows)] if part == "patents" else from_lists(rows, part)

    def _question(self) -> dict[str, Any]:
        return self.settings.model_dump(include={"cpc", "applications", "research"})

    def _answers_settings(self) -> bool:
        notes, first_year = self._mirror.notes(), self.project.settings.corpus.first_year
        return self._mirror.is_whole() and notes["question"] == self._question() and notes["first_year"] <= first_year

    def _modified(self, client: Any) -> list[str]:
        tables = (PUBLICATIONS, RESEARCH) if self.settings.research else (PUBLICATIONS,)
        retry = import_extra("google.cloud.bigquery", "bigquery").DEFAULT_RETRY.with_timeout(
            self.settings.pause_seconds
        )
        return [str(client.get_table(table, retry=retry, timeout=_TIMEOUT).modified) for table in tables]

    def _news(self, modified: list[str]) -> str | None:
        if self._answers_settings() and self._mirror.notes()["modified"] == modified:
            return None
        return digest([modified, self._question(), self.project.settings.corpus.first_year])

    def _query(self, client: Any) -> Any:
        bigquery, research = import_extra("google.cloud.bigquery", "bigquery"), self.settings.research
        sql = _QUERY.format(
            publications=PUBLICATIONS,
            columns=",\n  r.top_terms, r.embedding_v1 AS embedding" if research else "",
            join=f"\nLEFT JOIN `{RESEARCH}` r ON r.publication_number = p.publication_number" if research else "",
        )
        parameters = [
            bigquery.ScalarQueryParameter("first_day", "INT64", self.project.settings.corpus.first_year * 10_000),
            bigquery.ScalarQueryParameter("applications", "BOOL", self.settings.applications),
            bigquery.ScalarQueryParameter("cpc", "STRING", "|".join(f"^{code}" for code in self.settings.cpc)),
        ]
        trial = bigquery.QueryJobConfig(query_parameters=parameters, dry_run=True, use_query_cache=False)
        scanned, cap = client.query(sql, trial, timeout=_TIMEOUT).total_bytes_processed or 0, self.settings.max_gb
        estimate = f"The query would scan {scanned / 1e9:,.1f} GB, about ${scanned / 2**40 * DOLLARS_PER_TIB:,.2f}"
        if scanned > cap * 1e9:
            raise self._over_cap(estimate)
        log.info(f"{estimate}.")
        config = bigquery.QueryJobConfig(query_parameters=parameters, maximum_bytes_billed=int(cap * 1e9))
        # A failed job is never run again here, since each run is billed.
        return client.query(sql, config, timeout=_TIMEOUT, job_retry=None).result(page_size=_BATCH, job_retry=None)

    def _save(self, result: Any, path: Path) -> None:
        import pyarrow.parquet as pq

        batches = (batch for batch in result.to_arrow_iterable() if batch.num_rows)
        if (first := next(batches, None)) is None:
            raise AtlasError("The query matched no publication. Check source.cpc and corpus.first_year.")
        with (
            replacing(path) as temporary,
            pq.ParquetWriter(temporary, first.schema, compression="zstd") as writer,
            progress("downloading from BigQuery", total=result.total_rows, unit="row") as bar,
        ):
            for batch in chain([first], batches):
                writer.write_batch(batch)
                bar.update(batch.num_rows)

    def _over_cap(self, cause: str) -> AtlasError:
        return AtlasError(
            f"{cause}, and source.max_gb is {self.settings.max_gb:g}. Nothing was billed. Raise that cap, or set "
            "source.research = false. Fewer years or classes cost the same."
        )

    @contextmanager
    def _client(self) -> Iterator[Any]:
        bigquery = import_extra("google.cloud.bigquery", "bigquery")
        from google.api_core.exceptions import GoogleAPICallError, RetryError
        from google.auth.credentials import AnonymousCredentials
        from google.auth.exceptions import GoogleAuthError
        from requests import RequestException  # type: ignore[import-untyped,unused-ignore]

        if not self.settings.billing_project:
            raise AtlasError("Set source.billing_project to the Google Cloud project that pays for the query.")
        url = self.settings.bigquery_url
        # The user's credentials go to Google alone, whatever address a settings file names.
        elsewhere = {"credentials": AnonymousCredentials(), "client_options": {"api_endpoint": url}} if url else {}
        try:
            with closing(bigquery.Client(self.settings.billing_project, **elsewhere)) as client:
                yield client
        except GoogleAuthError as error:
            raise AtlasError(
                f"Cannot sign in to Google ({error}). Run: gcloud auth application-default login"
            ) from error
        except (RetryError, RequestException) as error:
            raise UnreachableError(f"BigQuery cannot be reached ({type(error).__name__}). Try later.") from error
        except GoogleAPICallError as error:
            # The client reports the cap as a server error, so only the reason tells them apart.
            if any(fault.get("reason") == "bytesBilledLimitExceeded" for fault in error.errors):
                raise self._over_cap("BigQuery refused the query as too large") from error
            raise AtlasError(
                f"BigQuery refused the request: {error.message.splitlines()[0]} "
                "Check source.billing_project, and that you may run jobs in it."
            ) from error


def _patents(rows: pl.DataFrame) -> pl.DataFrame:
    lists = [pl.col(name) for name in ("top_terms", "embedding") if name in rows]
    return rows.with_columns(
        pl.col("title", "abstract").str.strip_chars().replace("", None),
        *(pl.when(values.list.len() > 0).then(values) for values in lists),
        date=pl.col("day").cast(pl.String).str.to_date("%Y%m%d", strict=False),
        type=grant_type(pl.col("patent_id")),
    )
