# SPDX-License-Identifier: GPL-2.0
"""Drives Firefox for browser.py, by WebDriver BiDi over a WebSocket on the loopback interface."""
import base64
import json
import os
import pathlib
import re
import socket
import subprocess
import sys
import time

KEYS = {'Backspace': '\ue003', 'Tab': '\ue004', 'Enter': '\ue006', 'Control': '\ue009', 'End': '\ue010',
        'Home': '\ue011', 'ArrowLeft': '\ue012', 'ArrowUp': '\ue013', 'ArrowRight': '\ue014', 'ArrowDown': '\ue015'}
# Firefox gets no proxy and resolves no name, so that it cannot call its makers' servers.
PREFERENCES = {'network.proxy.type': 0, 'network.dns.disabled': True, 'network.trr.mode': 5,
               'network.captive-portal-service.enabled': False, 'network.connectivity-service.enabled': False,
               'dom.ipc.processPrelaunch.enabled': False, 'ui.useOverlayScrollbars': 1}


class WebSocket:
    """Exchanges text messages, which is as much of the protocol as Firefox needs."""

    def __init__(self, port):
        self.socket = socket.create_connection(('127.0.0.1', port))
        self.replies = self.socket.makefile('rb')
        self.socket.sendall(f'GET /session HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nUpgrade: websocket\r\n'
                            'Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n'
                            f'Sec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}\r\n\r\n'.encode())
        if b' 101 ' not in (status := self.replies.readline()):
            sys.exit(f'Firefox refused the connection: {status}')
        while self.replies.readline().strip():
            pass

    def read(self, size):
        data = self.replies.read(size)
        return data if len(data) == size else sys.exit('Firefox ended')

    def send(self, text):
        """Masks the text, as a client must. Firefox takes a mask of zeroes for none."""
        data = bytes(byte ^ 0xff for byte in text.encode())
        length = bytes([0x80 | len(data)]) if len(data) < 126 else b'\xfe' + len(data).to_bytes(2, 'big')
        self.socket.sendall(b'\x81' + length + b'\xff' * 4 + data)

    def receive(self):
        message, is_last = b'', False
        while not is_last:
            flags, size = self.read(2)
            if size >= 126:
                size = int.from_bytes(self.read(2 if size == 126 else 8), 'big')
            message, is_last = message + self.read(size), flags & 0x80
        return message


class Firefox:
    def __init__(self, profile):
        self.calls, self.events, self.log = 0, [], pathlib.Path(profile, 'log')
        self.socket = self.context = None
        pathlib.Path(profile, 'user.js').write_text(''.join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            ['firefox-esr', '--headless', '--no-remote', '--profile', profile, '--remote-debugging-port', '0',
             'about:blank'], env=os.environ | {'HOME': profile}, stdout=self.log.open('w'), stderr=subprocess.STDOUT)

    def call(self, method, **params):
        self.calls += 1
        self.socket.send(json.dumps({'id': self.calls, 'method': method, 'params': params}))
        while (reply := json.loads(self.socket.receive())).get('id') != self.calls:
            if reply.get('method') == 'browsingContext.userPromptOpened':
                sys.exit('the page opened a dialog')
            self.events.append(reply)
        return reply['result'] if 'result' in reply else sys.exit(f'{method}: {reply}')

    def connect(self):
        while not (port := re.search(r'listening on ws://\S+:(\d+)\n', self.log.read_text())):
            if self.process.poll() is not None:
                sys.exit(f'Firefox ended: {self.log.read_text()}')
            time.sleep(0.05)
        self.socket = WebSocket(int(port[1]))
        self.call('session.new', capabilities={})
        self.context = self.call('browsingContext.create', type='tab')['context']
        self.call('session.subscribe', contexts=[self.context],
                  events=['log.entryAdded', 'network.beforeRequestSent', 'browsingContext.userPromptOpened'])

    def navigate(self, url):
        self.call('browsingContext.navigate', context=self.context, url=url, wait='complete')

    def reload(self):
        self.call('browsingContext.reload', context=self.context, wait='complete')

    def resize(self, width, height):
        self.call('browsingContext.setViewport', context=self.context, viewport={'width': width, 'height': height})

    def evaluate(self, script):
        reply = self.call('script.evaluate', expression=script, target={'context': self.context}, awaitPromise=True)
        if 'exceptionDetails' in reply:
            sys.exit(f'{script}: {reply["exceptionDetails"]["text"]}')
        return reply['result']['value']

    def act(self, kind, actions):
        self.call('input.performActions', context=self.context,
                  actions=[{'type': kind, 'id': kind, 'actions': actions}])

    def key(self, *names):
        self.act('key', [{'type': kind, 'value': KEYS.get(name, name)}
                         for kind in ('keyDown', 'keyUp') for name in names])

    def paste(self):
        self.key('Control', 'v')

    def click(self, x, y):
        self.act('pointer', [{'type': 'pointerMove', 'x': x, 'y': y}, {'type': 'pointerDown', 'button': 0},
                             {'type': 'pointerUp', 'button': 0}])

    def screenshot(self, width, height):
        clip = {'type': 'box', 'x': 0, 'y': 0, 'width': width, 'height': height}
        return self.call('browsingContext.captureScreenshot', context=self.context, origin='document',
                         clip=clip)['data']

    def pdf(self):
        return self.call('browsingContext.print', context=self.context)['data']

    def requests(self):
        """Leaves out the font that Firefox's own style sheet holds for the markers of lists."""
        urls = [event['params']['request']['url'] for event in self.events
                if event.get('method') == 'network.beforeRequestSent']
        return [url for url in urls if not url.startswith('data:font/')]

    def errors(self):
        return [json.dumps(event['params'])[:1000] for event in self.events if event.get('method') == 'log.entryAdded']

    def close(self):
        self.process.terminate()
        self.process.wait()
