"""Files as teachers and students make them, and a teacher who takes them through the import pages."""

import io
import json
import zipfile
from html.parser import HTMLParser
from xml.sax.saxutils import escape

import pytest
from werkzeug.datastructures import MultiDict

from lti_grader.db.tables.imports import Import
from lti_grader.jobs.runner import run_owed
from lti_grader.services.imports.drafts import IMPORT

PACKED_AT = (2025, 6, 30, 12, 0, 0)


def zip_of(files, times=None):
    """``files`` maps paths to text or bytes, and ``times`` some of those paths to a date and time."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            info = zipfile.ZipInfo(path, (times or {}).get(path, PACKED_AT))
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def notebook_of(*cells, output=""):
    code = [
        {"cell_type": "code", "source": cell.splitlines(keepends=True), "outputs": [{"text": output}]}
        for cell in cells
    ]
    prose = {"cell_type": "markdown", "source": ["# Lab 1"]}
    return json.dumps({"cells": [prose, *code], "metadata": {}, "nbformat": 4}).encode()


def xlsx_of(sheets, extra_xml=""):
    """``sheets`` maps names to rows of text and numbers. Styles 1 to 3 show a per cent sign."""
    schemas = "http://schemas.openxmlformats.org"
    main, relation = f"{schemas}/spreadsheetml/2006/main", f"{schemas}/officeDocument/2006/relationships"

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    def relations(targets):
        links = "".join(
            f'<Relationship Id="r{number}" Type="{relation}/{kind}" Target="{target}"/>'
            for number, (kind, target) in enumerate(targets, 1)
        )
        return f'<Relationships xmlns="{schemas}/package/2006/relationships">{links}</Relationships>'

    files, names = {}, ""
    for number, (name, rows) in enumerate(sheets.items(), 1):
        body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows) + extra_xml
        files[f"xl/worksheets/{number}.xml"] = (
            f'<worksheet xmlns="{main}"><sheetData>{body}</sheetData></worksheet>'
        )
        names += f'<sheet name="{name}" sheetId="{number}" r:id="r{number}"/>'
    files["xl/_rels/workbook.xml.rels"] = relations(
        [("worksheet", path.removeprefix("xl/")) for path in files]
    )
    files["xl/workbook.xml"] = (
        f'<workbook xmlns="{main}" xmlns:r="{relation}"><sheets>{names}</sheets></workbook>'
    )
    files["xl/styles.xml"] = (
        f'<styleSheet xmlns="{main}"><numFmts><numFmt numFmtId="164" formatCode="0.0\\ %"/>'
        '<numFmt numFmtId="165" formatCode="0&quot;%&quot;"/></numFmts><cellXfs><xf numFmtId="0"/>'
        '<xf numFmtId="9"/><xf numFmtId="164"/><xf numFmtId="165"/></cellXfs></styleSheet>'
    )
    files["_rels/.rels"] = relations([("officeDocument", "xl/workbook.xml")])
    return zip_of(files)


def ods_of(rows, extra_xml=""):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        text = f"<text:p>{escape(str(value))}</text:p>"
        return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "calcext")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Marks">{body}{extra_xml}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    return zip_of({"mimetype": mimetype, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


class _Fields(HTMLParser):
    """What a browser would send from a page's inputs, and each person's menu by its label."""

    def __init__(self, page):
        super().__init__()
        self.values, self.menus = MultiDict(), {}
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "select" and "data-who" in given:
            self.menus.setdefault(given["aria-label"], []).append(given["name"])
        elif tag == "input" and (given.get("type") not in ("checkbox", "radio") or "checked" in given):
            self.values.add(given["name"], given.get("value") or "")


class Importer:
    def __init__(self, classroom, client):
        self.classroom, self.client = classroom, client
        self.url = self.page = None

    def upload(self, kind, files, past_term=None):
        data = {"term": "new", "term_name": past_term} if past_term else {}
        data["files"] = [
            (io.BytesIO(content.encode() if isinstance(content, str) else content), name)
            for name, content in files.items()
        ]
        self._post(f"{self.classroom.url}/imports/new/{kind}", data)
        self.url = self.page.request.path.removesuffix("/details")
        return self

    def details(self, fields=None):
        """Send the page's form as it stands, but for these fields. None clears a checkbox.

        A scale that the page asks for is given as 10.
        """
        asked = {name: "10" for name, value in self._form({}).items() if "-maximum" in name and value == [""]}
        return self._post(f"{self.url}/details", self._form(asked | (fields or {})))

    def confirm(self, who=None, **fields):
        """``who`` maps a row's label to what is chosen for it or, for namesakes, to a tuple of choices."""
        for label, choices in (who or {}).items():
            menus = _Fields(self.page.text).menus[f"Who is {label}?"]
            for name, choice in zip(menus, choices if isinstance(choices, tuple) else [choices], strict=True):
                fields[name] = choice
        self._post(f"{self.url}/confirm", self._form(fields))
        if self.page.status_code == 200:
            run_owed(self.classroom.site, IMPORT)
            self.page = self.client.get(self.url)
        return self.classroom.rows(Import, id=int(self.url.rpartition("/")[2]))[0]

    def marks(self, sheet, past_term=None, who=None, **fields):
        """Import a sheet's first column of marks. In a past term, every row is said to be a student."""
        first = {f"exams-0-{name}": value for name, value in {"use": "y", **fields}.items()}
        answers = {"name_only": "add"} if past_term else {}
        return self.upload("marks", {"marks.csv": sheet}, past_term).details(first).confirm(who, **answers)

    def archives(self, files, past_term=None, who=None):
        return self.upload("archives", files, past_term).details().confirm(who)

    def undo(self, record):
        return self._post(f"{self.classroom.url}/imports/{record.id}/undo", {})

    def _form(self, fields):
        values = _Fields(self.page.text).values.to_dict(flat=False) | fields
        return {name: value for name, value in values.items() if value is not None}

    def _post(self, url, data):
        self.page = self.client.post(url, data=data, follow_redirects=True)
        return self


@pytest.fixture
def importer(classroom, visit):
    return Importer(classroom, visit(classroom.teacher))
