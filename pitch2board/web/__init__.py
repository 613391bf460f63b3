"""The web apps behind `p2b view` and `p2b play --web`. See docs/browser.md."""
