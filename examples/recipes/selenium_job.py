"""psp run work -- python3 selenium_job.py https://example.com/account"""

import os
import shutil
import sys

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

options = webdriver.ChromeOptions()
options.debugger_address = os.environ["PSP_DEBUGGER_ADDRESS"]
# With no chromedriver on PATH, a recent Selenium fetches its own.
driver = webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver")))
try:
    driver.get(sys.argv[1])
    print(driver.find_element(By.TAG_NAME, "h1").text)
finally:
    driver.quit()
