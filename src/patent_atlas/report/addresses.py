"""Links that a reader may follow to a patent. Nothing is fetched from them."""

import re


def patent_url(patent_id: str) -> str | None:
    """Where a person can read a patent, if its id is a publication number."""
    if re.fullmatch(r"[1-9]\d{5,6}|[1-4]\d{7}|(D|RE|PP|H)\d+", patent_id):
        return f"https://patents.google.com/patent/US{patent_id}"
    if re.fullmatch(r"[A-Z]{2}\d{6,}([A-Z]\d?)?", patent_id):
        return f"https://patents.google.com/patent/{patent_id}"
    return None
