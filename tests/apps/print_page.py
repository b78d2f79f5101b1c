"""Prints where a URL leads in the browser of `psp run`, and then that page's HTML."""

import os
import shutil
import sys

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

options = webdriver.ChromeOptions()
options.debugger_address = os.environ["PSP_DEBUGGER_ADDRESS"]
with webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver"))) as driver:
    driver.get(sys.argv[1])
    print(driver.current_url)
    print(driver.page_source)
