"""psp run work -- python3 browser_use_job.py "Download last month's invoice" """

import asyncio
import os
import sys

from browser_use import Agent, Browser

# Pass `llm=` to choose the model. It sees pages, and none of the session's cookies.
agent = Agent(task=sys.argv[1], browser=Browser(cdp_url=os.environ["PSP_CDP_URL"]))
asyncio.run(agent.run())
