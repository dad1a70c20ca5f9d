"""Plants crashes, hangs and other faults in Paddle's ops. They take effect at the next fork."""

import os
import signal
import subprocess
import sys
import time


def crash():
    os.kill(os.getpid(), signal.SIGSEGV)


def hang():
    sleeper = subprocess.Popen(["sleep", "600"])
    note("hanging")
    sleeper.wait()


def make_noise():
    for descriptor in (1, 2):
        os.write(descriptor, b'{"outputs": []}\n\xff' * 20_000)
    note(os.getpid())


def take_memory():
    ballast = b"x" * (1 << 30)
    time.sleep(1)
    del ballast


def note(text):
    with open(os.environ.get("PLANTED_LOG", os.devnull), "a") as log:
        print(text, file=log)


def plant(paddle, name, fault, in_eager=False):
    original = getattr(paddle, name)

    def faulty(*args, **kwargs):
        if paddle.in_dynamic_mode() == in_eager:
            fault()
        return original(*args, **kwargs)

    setattr(paddle, name, paddle.jit.not_to_static(faulty))


def plant_all():
    if paddle := sys.modules.get("paddle"):
        plant(paddle, "sin", crash)
        plant(paddle, "cos", hang)
        plant(paddle, "tanh", take_memory)
        plant(paddle, "abs", make_noise)
        plant(paddle, "exp", crash, in_eager=True)


os.register_at_fork(after_in_child=plant_all)
