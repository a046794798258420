"""A page that stays open in a browser without JavaScript, and is submitted later."""

from html.parser import HTMLParser

from django.test import Client


def create_client(member):
    client = Client()
    client.force_login(member.user, backend="allauth.account.auth_backends.AuthenticationBackend")
    return client


class FormParser(HTMLParser):
    """Collects the action and the submittable values of each form inside `<main>`."""

    def __init__(self, html):
        super().__init__()
        self.forms = []
        self._text_input_name = self._select_name = None
        self.feed(html[html.index("<main") :])

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        name, input_type = attributes.get("name"), attributes.get("type")
        if tag == "form":
            self.forms.append((attributes.get("action"), {}))
        elif tag == "textarea":
            self._text_input_name = name
        elif tag == "select":
            self._select_name = name
        elif tag == "option" and "selected" in attributes and "value" not in attributes:
            self._text_input_name = self._select_name
        elif tag == "option" and "selected" in attributes:
            self._add_value(self._select_name, attributes["value"])
        elif tag == "input" and input_type in ("radio", "checkbox"):
            if "checked" in attributes:
                self._add_value(name, attributes.get("value", "on"))
        elif tag == "input" and input_type != "file":
            self._add_value(name, attributes.get("value", ""))

    def handle_data(self, data):
        if self._text_input_name:
            self._add_value(self._text_input_name, data.removeprefix("\n"))

    def handle_endtag(self, tag):
        self._text_input_name = None

    def _add_value(self, name, value):
        if name and self.forms:
            self.forms[-1][1].setdefault(name, []).append(value)


class OpenPage:
    def __init__(self, client, url, form_index=0):
        self.client, self.url, self.form_index = client, url, form_index
        self._load_form(client.get(url))

    def _load_form(self, response):
        assert response.status_code == 200
        self.text = response.text
        self.action, self.values = FormParser(response.text).forms[self.form_index]

    def get_value(self, name):
        return self.values.get(name, [""])[-1]

    def submit(self, edits=None):
        """Post the form with `edits`. If the page is rendered again, it replaces this one."""
        response = self.client.post(self.action or self.url, self.values | (edits or {}))
        if response.status_code == 200:
            self._load_form(response)
        return response
