#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""browser.py PAGE STEP...: open a file in headless Chromium, and take these steps in turn.

  key NAME        press Tab, Enter, an arrow, Home, End or a digit
  click SELECTOR  click there with the mouse
  expect SCRIPT   fail unless it gives true; $, $$ and words(selector) are at hand
  print SCRIPT    print what it gives
  cpu FORMAT      print the seconds for which the page's thread has run
  scheme NAME     light or dark
  shot FILE       save the whole page as a PNG

A request for anything but the page fails it, and so does an error or a dialog of the page.
"""
import base64
import fcntl
import json
import os
import pathlib
import subprocess
import sys
import tempfile

WIDTH, HEIGHT = 1200, 800
KEYS = {'Tab': 9, 'Enter': 13, 'End': 35, 'Home': 36, 'ArrowLeft': 37, 'ArrowUp': 38,
        'ArrowRight': 39, 'ArrowDown': 40}
HELPERS = '''const $ = s => document.querySelector(s), $$ = s => [...document.querySelectorAll(s)],
    words = s => $(s).innerText;'''


class Browser:
    def __init__(self, profile):
        commands, self.to = os.pipe()
        replies, theirs = os.pipe()
        self.replies, self.pending = replies, b''
        self.session, self.calls, self.events = None, 0, []

        def hand_over():
            for number, fd in enumerate([fcntl.fcntl(fd, fcntl.F_DUPFD, 10) for fd in (commands, theirs)], 3):
                os.dup2(fd, number)

        self.process = subprocess.Popen(
            ['chromium', '--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync',
             '--disable-background-networking', '--disable-component-update', '--hide-scrollbars',
             '--host-resolver-rules=MAP * ~NOTFOUND', '--remote-debugging-pipe', f'--user-data-dir={profile}']
            + ['--no-sandbox'] * (os.geteuid() == 0),
            preexec_fn=hand_over, close_fds=False, stderr=open(f'{profile}/log', 'w'))
        self.log = pathlib.Path(profile, 'log')
        os.close(commands)
        os.close(theirs)

    def receive(self):
        while b'\0' not in self.pending:
            self.pending += os.read(self.replies, 1 << 20) or sys.exit(f'Chromium ended: {self.log.read_text()}')
        text, self.pending = self.pending.split(b'\0', 1)
        message = json.loads(text)
        if message.get('method') == 'Page.javascriptDialogOpening':
            sys.exit('the page opened a dialog')
        self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        message = {'id': self.calls, 'method': method, 'params': params}
        if self.session:
            message['sessionId'] = self.session
        os.write(self.to, json.dumps(message).encode() + b'\0')
        while (reply := self.receive()).get('id') != self.calls:
            pass
        return reply['result'] if 'result' in reply else sys.exit(f'{method}: {reply}')

    def open(self, url):
        target = self.call('Target.createTarget', url='about:blank')['targetId']
        self.session = self.call('Target.attachToTarget', targetId=target, flatten=True)['sessionId']
        for domain in 'Page', 'Network', 'Runtime', 'Log':
            self.call(f'{domain}.enable')
        self.call('Emulation.setDeviceMetricsOverride', width=WIDTH, height=HEIGHT, deviceScaleFactor=1,
                  mobile=False)
        self.call('Performance.enable', timeDomain='threadTicks')
        self.call('Page.navigate', url=url)
        while not self.value('location.protocol == "file:" && document.readyState == "complete"'):
            pass

    def value(self, script):
        """After the next frame, by when the page has dealt with the last step."""
        reply = self.call('Runtime.evaluate', awaitPromise=True, returnByValue=True, expression=f'''
            new Promise(go => requestAnimationFrame(() => setTimeout(go)))
                .then(() => {{ {HELPERS} return ({script}); }})''')
        if 'exceptionDetails' in reply:
            sys.exit(f'{script}: {reply["result"].get("description")}')
        return reply['result'].get('value')

    def step_key(self, name):
        text = {'Enter': '\r'}.get(name, '' if name in KEYS else name)
        for kind in 'keyDown', 'keyUp':
            self.call('Input.dispatchKeyEvent', type=kind, key=name, text=text,
                      windowsVirtualKeyCode=KEYS.get(name) or ord(name))

    def step_click(self, selector):
        box = self.value(f'(e => (e.scrollIntoView(), e.getBoundingClientRect().toJSON()))($({json.dumps(selector)}))')
        for kind in 'mousePressed', 'mouseReleased':
            self.call('Input.dispatchMouseEvent', type=kind, x=box['x'] + 4, y=box['y'] + 4, button='left',
                      clickCount=1)

    def step_expect(self, script):
        if self.value(script) is not True:
            sys.exit(f'not true: {script}\n{self.value("document.body.innerText")[:4000]}')

    def step_print(self, script):
        print(self.value(script))

    def step_cpu(self, form):
        metrics = self.call('Performance.getMetrics')['metrics']
        print(form % next(one['value'] for one in metrics if one['name'] == 'TaskDuration'))

    def step_scheme(self, name):
        self.call('Emulation.setEmulatedMedia', features=[{'name': 'prefers-color-scheme', 'value': name}])

    def step_shot(self, path):
        clip = {'x': 0, 'y': 0, 'width': WIDTH, 'height': self.value('document.body.scrollHeight'), 'scale': 1}
        image = self.call('Page.captureScreenshot', clip=clip, captureBeyondViewport=True)
        pathlib.Path(path).write_bytes(base64.b64decode(image['data']))

    def complaints(self, url):
        for event in self.events:
            method, params = event.get('method'), event.get('params')
            if method == 'Network.requestWillBeSent' and params['request']['url'] != url:
                yield f'a request for {params["request"]["url"]}'
            elif method in ('Runtime.exceptionThrown', 'Log.entryAdded'):
                yield json.dumps(params)[:1000]

    def close(self):
        os.close(self.to)
        self.process.wait()


def main(page, *steps):
    url = pathlib.Path(page).resolve(strict=True).as_uri()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        try:
            browser.open(url)
            for name, argument in zip(steps[::2], steps[1::2], strict=True):
                getattr(browser, f'step_{name}')(argument)
            browser.value('true')
        finally:
            complaints = '\n'.join(browser.complaints(url))
            print(complaints, end='', file=sys.stderr)
            browser.close()
    sys.exit(bool(complaints))


main(*sys.argv[1:])
