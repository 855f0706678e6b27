"""Prints the seconds that Netron takes to render a graph: netron_peer.py MODEL TIMEOUT_SECONDS [SCREENSHOT]

Headless Chromium is running and idle before the timer starts, and can reach only Netron's local server.
"""

import json
import shutil
import sys
import time

import netron
from playwright.sync_api import Route, TimeoutError, sync_playwright

# Skips Netron's telemetry consent dialog. Telemetry requests are blocked regardless.
CONSENT_SCRIPT = "document.cookie = 'consent=1'"
RENDERED_NODE_SELECTOR = "body.default:not(.spinner) #canvas .node"


def main() -> None:
    model, timeout, *screenshot = sys.argv[1:]
    sys.stdout = sys.stderr  # Netron logs to stdout, which is reserved for the JSON result
    host, port = netron.start(model, address=("127.0.0.1", 0), browse=False)
    origin = f"http://{host}:{port}/"

    def abort_request(route: Route) -> None:
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"],
        )
        page = browser.new_page(viewport={"width": 1000, "height": 860})
        page.route(lambda url: not url.startswith((origin, "blob:", "data:")), abort_request)
        page.add_init_script(CONSENT_SCRIPT)
        start = time.perf_counter()
        try:
            page.goto(origin)
            page.wait_for_selector(RENDERED_NODE_SELECTOR, state="attached", timeout=float(timeout) * 1000)
            seconds = time.perf_counter() - start
            if screenshot:
                page.screenshot(path=screenshot[0])
        except TimeoutError:
            seconds = None
        browser.close()
    netron.stop()
    print(json.dumps({"seconds": seconds, "version": netron.__version__}), file=sys.__stdout__)


if __name__ == "__main__":
    main()
