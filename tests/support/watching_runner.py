"""A bundled runner, unchanged, with a log of when its programs are loaded and released.

WATCHED_RUNNER names its module, and WATCHED_CALLS the functions whose calls go in WATCH_LOG.
"""

import os
import sys
import weakref
from importlib import import_module

CALLS = os.environ["WATCHED_CALLS"].split()


def log(event):
    with open(os.environ["WATCH_LOG"], "a") as file:
        print(event, file=file)


def on_event(frame, event, function):
    name = frame.f_code.co_name
    if event == "call" and name in CALLS:
        log(name)
    # A wrapper of the same name has been logged already.
    if event == "c_call" and function.__name__ in CALLS and function.__name__ != name:
        log(function.__name__)


class Runner(import_module(f"_opconform_runners.{os.environ['WATCHED_RUNNER']}").Runner):
    def load(self, request):
        sys.setprofile(on_event)
        log("load")
        loaded = super().load(request)
        weakref.finalize(loaded, log, "release")
        return loaded
