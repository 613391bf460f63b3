"""Filling in the game's pages as a browser would, without one."""

import re
from html import unescape
from html.parser import HTMLParser

import httpx


class _Fields(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.values, self.buttons, self.target, self._menu = {}, [], "", None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.target = given["action"]
        elif tag == "button":
            self.buttons.append(given.get("value"))
        elif tag == "input" and given.get("type") == "checkbox":
            self.values.setdefault(given["name"], []).extend(
                [given["value"]] if "checked" in given else []
            )
        elif tag == "input":
            self.values[given["name"]] = given.get("value", "")
        elif tag == "select":
            self._menu = given["name"]
        elif tag == "option" and ("selected" in given or self._menu not in self.values):
            self.values[self._menu] = given.get("value")

    def handle_data(self, text):
        if self._menu and self.values.get(self._menu, "") is None:
            self.values[self._menu] = text


class Tab:
    """One tab. Tabs that share a `client` share its cookies."""

    def __init__(self, address, client=None):
        self.client = client or httpx.Client(follow_redirects=True, timeout=240)
        self.open(address)

    def open(self, address):
        self._show(self.client.get(address))
        return self

    def _show(self, response):
        self.response, self.html, form = response, response.text, _Fields(response.text)
        self.fields, self.buttons, self._target = form.values, form.buttons, form.target
        body = self.html.partition("</style>")[2]
        self.text = " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())

    def press(self, button=None, **changes):
        assert button in self.buttons, self.buttons
        sent = self.fields | changes | {"action": button or ""}
        self._show(self.client.post(self.response.url.join(self._target), data=sent))
        return self

    def go_ahead(self):
        """Confirm the move that the page warns of, if it warns of one."""
        if "confirmed" in self.fields:
            self.press(re.search('value="([^"]*)" class="main">Go ahead', self.html)[1])
        return self

    def link(self, start):
        return self.response.url.join(unescape(re.search(f'href="({start}[^"]*)"', self.html)[1]))

    @property
    def kind(self):
        return re.search(r": ([^:<]*)</title>", self.html)[1]
