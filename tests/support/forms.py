"""Filling in a page's form and sending it, as a browser would."""

from html.parser import HTMLParser

from werkzeug.datastructures import MultiDict


class OpenForm:
    """A form as it was when its page was opened. ``fields`` is what a browser would send, untouched."""

    def __init__(self, client, action):
        self.client, self.action, self.fields, self.buttons = client, action, MultiDict(), []

    def send(self, **typed):
        """None unticks a box."""
        fields = self.fields.to_dict(flat=False) | typed
        return self.client.post(
            self.action, data={name: value for name, value in fields.items() if value is not None}
        )


class _Forms(HTMLParser):
    def __init__(self, client, url):
        super().__init__()
        self.client, self.url, self.found = client, url, []
        self.form = self.select = self.area = None
        self.text = ""

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name, kind = attrs.get("name"), attrs.get("type")
        if tag == "form":
            self.found.append(form := OpenForm(self.client, attrs.get("action") or self.url))
            self.form = form
        elif self.form is None or "disabled" in attrs:
            return
        elif tag == "input" and name and kind != "file":
            if kind not in ("checkbox", "radio") or "checked" in attrs:
                self.form.fields.add(name, attrs.get("value") or "")
        elif tag == "select":
            self.select = name
        elif tag == "option" and ("selected" in attrs or self.select not in self.form.fields):
            self.form.fields[self.select] = attrs.get("value") or ""
        elif tag in ("textarea", "button"):
            self.area, self.text = name, ""

    def handle_data(self, data):
        self.text += data

    def handle_endtag(self, tag):
        if tag == "form":
            self.form = None
        elif self.form and tag == "button":
            self.form.buttons.append(" ".join(self.text.split()))
        elif self.form and tag == "textarea":
            text = self.text.replace("\r\n", "\n").removeprefix("\n")
            self.form.fields.add(self.area, text.replace("\n", "\r\n"))


def form_in(client, page, button):
    """The first form with a button that says this, on a page given by its address or as a response."""
    response = client.get(page) if isinstance(page, str) else page
    parser = _Forms(client, response.request.full_path.rstrip("?"))
    parser.feed(response.text)
    matches = [form for form in parser.found if any(button in label for label in form.buttons)]
    assert matches, f"no {button!r} among {[form.buttons for form in parser.found]}"
    return matches[0]


def confirmed(client, response):
    """The reply after accepting a preview of changed marks, if this response is one."""
    if 'name="confirmed_changes"' not in response.text:
        return response
    parser = _Forms(client, response.request.full_path.rstrip("?"))
    parser.feed(response.text)
    return next(form for form in parser.found if "confirmed_changes" in form.fields).send()


def post_and_confirm(client, url, **data):
    return confirmed(client, client.post(url, data=data))
