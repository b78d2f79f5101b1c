"""psp run work -- python3 skyvern_job.py "Download last month's invoice"

The browser listens on loopback, so Skyvern's server must run on this machine.
"""

import asyncio
import os
import sys

from skyvern import Skyvern

skyvern = Skyvern(base_url="http://localhost:8000", api_key=os.environ["SKYVERN_API_KEY"])
asyncio.run(
    skyvern.run_task(
        prompt=sys.argv[1],
        browser_address=os.environ["PSP_CDP_URL"],
        # The browser closes when this program ends.
        wait_for_completion=True,
    )
)
