"""psp run work [--state-file] -- python3 playwright_job.py https://example.com/account"""

import os
import sys

from playwright.sync_api import sync_playwright

state_file = os.environ.get("PSP_STORAGE_STATE")

with sync_playwright() as playwright:
    if state_file:
        context = playwright.chromium.launch().new_context(storage_state=state_file)
    else:
        # The login is in the default context. A new context would be logged out.
        context = playwright.chromium.connect_over_cdp(os.environ["PSP_CDP_URL"]).contexts[0]
    try:
        page = context.pages[0] if context.pages else context.new_page()
        page.goto(sys.argv[1])
        print(page.locator("h1").inner_text())
    finally:
        if state_file:
            context.storage_state(path=state_file, indexed_db=True)
