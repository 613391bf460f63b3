"""The browser: `p2b view` and `p2b play --web`. See docs/browser.md."""
