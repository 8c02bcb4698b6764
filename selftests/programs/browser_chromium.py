# SPDX-License-Identifier: GPL-2.0
"""Drives Chromium for browser.py, by the DevTools protocol over a pair of pipes."""
import fcntl
import json
import os
import pathlib
import subprocess
import sys

KEYS = {'Backspace': 8, 'Tab': 9, 'Enter': 13, 'End': 35, 'Home': 36, 'ArrowLeft': 37, 'ArrowUp': 38,
        'ArrowRight': 39, 'ArrowDown': 40}


class Chromium:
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

    def connect(self):
        target = self.call('Target.createTarget', url='about:blank')['targetId']
        self.session = self.call('Target.attachToTarget', targetId=target, flatten=True)['sessionId']
        for domain in 'Page', 'Network', 'Runtime', 'Log':
            self.call(f'{domain}.enable')
        self.call('Performance.enable', timeDomain='threadTicks')

    def load(self, method, **params):
        """Waits for the load event that follows the new document's arrival, and not for an earlier one."""
        at = len(self.events)
        self.call(method, **params)
        for awaited in 'Page.frameNavigated', 'Page.loadEventFired':
            while (self.events[at] if at < len(self.events) else self.receive()).get('method') != awaited:
                at += 1

    def navigate(self, url):
        self.load('Page.navigate', url=url)

    def reload(self):
        self.load('Page.reload')

    def resize(self, width, height):
        self.call('Emulation.setDeviceMetricsOverride', width=width, height=height, deviceScaleFactor=1,
                  mobile=False)

    def evaluate(self, script):
        reply = self.call('Runtime.evaluate', awaitPromise=True, returnByValue=True, expression=script)
        if 'exceptionDetails' in reply:
            sys.exit(f'{script}: {reply["result"].get("description")}')
        return reply['result']['value']

    def key(self, name):
        text = {'Enter': '\r'}.get(name, '' if name in KEYS else name)
        for kind in 'keyDown', 'keyUp':
            self.call('Input.dispatchKeyEvent', type=kind, key=name, text=text,
                      windowsVirtualKeyCode=KEYS.get(name) or ord(name))

    def paste(self):
        self.call('Input.dispatchKeyEvent', type='keyDown', commands=['paste'])

    def click(self, x, y):
        for kind in 'mousePressed', 'mouseReleased':
            self.call('Input.dispatchMouseEvent', type=kind, x=x, y=y, button='left', clickCount=1)

    def screenshot(self, width, height):
        clip = {'x': 0, 'y': 0, 'width': width, 'height': height, 'scale': 1}
        return self.call('Page.captureScreenshot', clip=clip, captureBeyondViewport=True)['data']

    def pdf(self):
        return self.call('Page.printToPDF')['data']

    def cpu_seconds(self):
        metrics = self.call('Performance.getMetrics')['metrics']
        return next(one['value'] for one in metrics if one['name'] == 'TaskDuration')

    def scheme(self, name):
        self.call('Emulation.setEmulatedMedia', features=[{'name': 'prefers-color-scheme', 'value': name}])

    def requests(self):
        return [event['params']['request']['url'] for event in self.events
                if event.get('method') == 'Network.requestWillBeSent']

    def errors(self):
        return [json.dumps(event['params'])[:1000] for event in self.events
                if event.get('method') in ('Runtime.exceptionThrown', 'Log.entryAdded')]

    def close(self):
        os.close(self.to)
        self.process.wait()
