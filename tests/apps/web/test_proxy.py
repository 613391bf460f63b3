"""The apps behind nginx, under a path prefix and the hub's own Host, as in JupyterHub."""

import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from pitch2board import evaluate
from tests.helpers import ONE_WORLD, free_port, lines_of

pytestmark = pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")
PREFIX = "/proxy/8000/"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.2:{outer};
        location / {{ return 404; }}
        location {prefix} {{
            proxy_pass http://127.0.0.1:{inner}{stripped};
            proxy_set_header Host $http_host;
        }}
    }}
}}
"""


@pytest.fixture
def proxied(app):
    @contextmanager
    def running(*arguments, strips_prefix):
        inner, outer = free_port(), free_port()
        values = {
            "inner": inner,
            "outer": outer,
            "prefix": PREFIX,
            "stripped": "/" if strips_prefix else "",
        }
        Path("nginx.conf").write_text(CONFIGURATION.format(**values))
        public = f"http://127.0.0.2:{outer}{PREFIX}"
        with subprocess.Popen(
            ["nginx", "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"]
        ) as nginx:
            try:
                while nginx.poll() is None and not Path("nginx.pid").exists():
                    time.sleep(0.02)
                with app(*arguments, "--port", inner, "--public-url", public) as address:
                    assert address.startswith(f"{public}?token=")
                    yield address
            finally:
                nginx.kill()

    return running


def follow(page, role, name):
    with page.expect_navigation() as arrival:
        page.get_by_role(role, name=name).first.click()
    assert (arrival.value.status, PREFIX in page.url) == (200, True)


@pytest.mark.parametrize("strips_prefix", [True, False])
def test_the_viewer_stays_under_its_prefix(browser, proxied, strips_prefix):
    evaluate(policy="passive", out="run", **ONE_WORLD)
    with proxied("view", "run", strips_prefix=strips_prefix) as address, browser.new_page() as page:
        page.goto(address)
        for name in (
            re.compile("^passive$"),
            "title 1",
            "Worst first",
            "Clear the filters",
            "Next page",
        ):
            follow(page, "link", name)
        follow(page, "button", "Show")
        for name in (re.compile(r"\d{4}-\d\d-\d\d"), "The agent"):
            follow(page, "link", name)
        with browser.new_page() as colleague:
            colleague.goto(page.get_by_role("link", name="for a colleague").get_attribute("href"))
            assert (colleague.url, colleague.title()) == (page.url, page.title())
        follow(page, "link", "Leaderboard")


def test_a_study_is_played_and_its_private_link_opens_in_a_second_browser(browser, proxied):
    study = ("play", "model", "--web", "--out", "run", "--tier", "coach", "--world", "compact")
    with proxied(*study, strips_prefix=True) as address, browser.new_page() as page:
        page.goto(address)
        page.get_by_label("Your name").fill("Ann")
        follow(page, "button", "Start")
        follow(page, "button", "Kick off")
        with browser.new_page() as second:
            second.goto(page.get_by_role("link", name="private link").evaluate("link => link.href"))
            follow(second, "button", "Kick off")
    assert [line["type"] for line in lines_of("run", "human")].count("decision") == 2
