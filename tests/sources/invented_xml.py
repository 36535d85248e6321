# ruff: noqa: E501
"""An invented patent as the USPTO's grant XML."""

from xml.sax.saxutils import escape


def grant_xml(p, *, early=False):
    """One grant in the layout of DTD 4.5 or, if `early`, 4.0."""

    def each(template, key):
        return "".join(template.format(escape(value)) for value in p.get(key, ()))

    person = "<addressbook><last-name>{}</last-name></addressbook>"
    cited = "<patcit><document-id><country>US</country><doc-number>{}</doc-number></document-id></patcit>"
    if early:
        details = (
            f"<references-cited>{each(f'<citation>{cited}</citation>', 'cites')}</references-cited><parties><applicants>"
            + each(f'<applicant app-type="applicant-inventor">{person}</applicant>', "inventors")
            + "</applicants></parties>"
        )
    else:
        codes = "".join(
            f"<classification-cpc><section>{c[0]}</section><class>{c[1:3]}</class><subclass>{c[3]}</subclass>"
            f"<main-group>{c[4:].split('/')[0]}</main-group><subgroup>{c.split('/')[1]}</subgroup></classification-cpc>"
            for c in p.get("cpc", ())
        )
        details = (
            f"<classifications-cpc><main-cpc>{codes}</main-cpc></classifications-cpc><us-references-cited>"
            f"{each(f'<us-citation>{cited}</us-citation>', 'cites')}</us-references-cited><us-parties><us-applicants>"
            "<us-applicant><addressbook><orgname>Not an inventor</orgname></addressbook></us-applicant>"
            f"</us-applicants><inventors>{each(f'<inventor>{person}</inventor>', 'inventors')}</inventors></us-parties>"
        )
    firms = each("<assignee><addressbook><orgname>{}</orgname></addressbook></assignee>", "assignees")
    abstract = f'<abstract id="abstract"><p>{p["abstract"]}</p></abstract>' if p.get("abstract") else ""
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE us-patent-grant SYSTEM "grant.dtd" [ ]>\n'
        '<us-patent-grant lang="EN">\n<us-bibliographic-data-grant><publication-reference><document-id>'
        f"<doc-number>{p['id'].zfill(8)}</doc-number><kind>B2</kind><date>{p['date'].replace('-', '')}</date>"
        f"</document-id></publication-reference><invention-title>{p['title']}</invention-title>{details}"
        f"<assignees>{firms}</assignees></us-bibliographic-data-grant>\n{abstract}\n"
        f"<description><p>{p.get('description', 'Not read.')}</p></description>\n</us-patent-grant>\n"
    )
