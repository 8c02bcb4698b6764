#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""browser.py [--chromium | --firefox] PAGE STEP...: open a file in a headless browser, and take these steps.

  key NAME        press Tab, Enter, Backspace, an arrow, Home, End or a digit
  click SELECTOR  click there with the mouse
  paste SELECTOR  click there, and paste the clipboard
  expect SCRIPT   fail unless it gives true; $, $$, words(selector) and seen(selector) are at hand
  print SCRIPT    print what it gives
  load FRAGMENT   load the page anew, with an address that ends so; "." reloads it
  width PIXELS    of the window
  shot FILE       save the whole page as a PNG
  pdf FILE        print the page
  cpu FORMAT      print the seconds for which the page's thread has run (Chromium only)
  scheme NAME     light or dark (Chromium only)

A request for anything but the page fails it, and so does an error or a dialog of the page.
"""
import base64
import importlib
import json
import pathlib
import sys
import tempfile

WIDTH, HEIGHT = 1200, 800
HELPERS = '''const $ = s => document.querySelector(s), $$ = s => [...document.querySelectorAll(s)],
    words = s => $(s).innerText, seen = s => (box => $(s).contains(document.elementFromPoint(
        box.x + box.width / 2, box.y + box.height / 2)))($(s).getBoundingClientRect());'''


class Steps:
    def __init__(self, browser, url):
        self.browser, self.url = browser, url

    def value(self, script):
        """Evaluates the script after the next frame, by when the page has dealt with the last step."""
        return json.loads(self.browser.evaluate(f'''
            new Promise(go => requestAnimationFrame(() => setTimeout(go)))
                .then(() => {{ {HELPERS} return ({script}); }}).then(value => JSON.stringify(value ?? null))'''))

    def step_key(self, name):
        self.value('true')
        self.browser.key(name)

    def step_click(self, selector):
        box = self.value(f'''(e => (e.scrollIntoView({{block: "nearest"}}), e.getClientRects()[0]))(
            $({json.dumps(selector)}))''')
        self.browser.click(round(box['x'] + min(box['width'] / 2, 8)), round(box['y'] + min(box['height'] / 2, 8)))

    def step_paste(self, selector):
        self.step_click(selector)
        self.browser.paste()

    def step_expect(self, script):
        if self.value(script) is not True:
            sys.exit(f'not true in {type(self.browser).__name__}: {script}\n'
                     f'{self.value("document.body.innerText")[:4000]}')

    def step_print(self, script):
        print(self.value(script))

    def step_load(self, fragment):
        if fragment == '.':
            self.browser.reload()
        else:
            self.browser.navigate('about:blank')
            self.browser.navigate(self.url + fragment)

    def step_width(self, pixels):
        self.browser.resize(int(pixels), HEIGHT)

    def step_shot(self, path):
        width, height = self.value('[innerWidth, document.body.scrollHeight]')
        pathlib.Path(path).write_bytes(base64.b64decode(self.browser.screenshot(width, height)))

    def step_pdf(self, path):
        pathlib.Path(path).write_bytes(base64.b64decode(self.browser.pdf()))

    def step_cpu(self, form):
        print(form % self.browser.cpu_seconds())

    def step_scheme(self, name):
        self.browser.scheme(name)


def main(*arguments):
    option, page, *words = arguments if arguments[0].startswith('--') else ('--chromium', *arguments)
    name = {'--chromium': 'Chromium', '--firefox': 'Firefox'}[option]
    url = pathlib.Path(page).resolve(strict=True).as_uri()
    sys.dont_write_bytecode = True
    driver = getattr(importlib.import_module(f'browser_{name.lower()}'), name)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = driver(profile)
        steps = Steps(browser, url)
        try:
            browser.connect()
            browser.resize(WIDTH, HEIGHT)
            browser.navigate(url)
            for step, argument in zip(words[::2], words[1::2], strict=True):
                getattr(steps, f'step_{step}')(argument)
            steps.value('true')
        finally:
            complaints = '\n'.join([f'a request for {other}' for other in browser.requests()
                                    if other.partition('#')[0] != url] + list(browser.errors()))
            print(complaints, end='', file=sys.stderr)
            browser.close()
    sys.exit(bool(complaints))


main(*sys.argv[1:])
