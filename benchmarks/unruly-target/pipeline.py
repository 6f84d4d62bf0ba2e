"""Recovers from any kill, but has the HABIT that its environment names, at some SIZE.

With WHEN=resume it has the habit only after a kill.
"""

import contextlib
import itertools
import json
import os
import smtplib
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

from drillkit.marks import step

SIZE, API = int(os.environ["SIZE"]), os.environ["API_URL"]


def post(url, data, key, kind="application/octet-stream"):
    urlopen(Request(url, data, {"Idempotency-Key": key, "Content-Type": kind})).close()


def noise(size):
    block = bytes(range(250)) * 4000
    return (block[: size - start] for start in range(0, size, len(block)))


def rounds():
    return range(SIZE) if SIZE else itertools.count()


def mail(size):
    line = b"x" * 76 + b"\r\n"
    with smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"])) as server:
        server.sendmail("a@shop.test", ["b@shop.test"], b"\r\n" + line * (size // len(line)))


def prints():
    for block in noise(SIZE):
        sys.stdout.buffer.write(block)
    print()


def prints_long_json():
    print(json.dumps(["x" * SIZE]))
    sys.exit()


def prints_errors_last():
    print(json.dumps({"done": True}), flush=True)
    for block in noise(SIZE):
        sys.stderr.buffer.write(block)
    sys.exit()


def reads_input():
    assert sys.stdin.read() == ""


def leaves_daemons():
    for _ in rounds():
        subprocess.Popen(["sh", "-c", "sleep 600 &"], start_new_session=True).wait()


def prints_reads_and_posts():
    prints()
    reads_input()
    subprocess.Popen(["sleep", "600"], start_new_session=True)  # It holds the output open.
    posts_binary()


def spins():
    while True:
        pass


def takes_steps():
    for _ in rounds():
        with step("round"):
            pass


def makes_requests():
    for number in rounds():
        post(f"{API}/rounds", json.dumps({"round": number}).encode(), f"round-{number}")


def posts_text_for_ever():
    while True:
        post(f"{API}/notes", b"word " * (SIZE // 5), "notes")


def posts_binary():
    post(f"{API}/uploads", b"".join(noise(SIZE)), "upload")


def posts_json():
    rows = (b'{"name": "row", "cents": %d}' % number for number in range(SIZE // 34))
    post(f"{API}/rows", b"[" + b", ".join(rows) + b"]", "rows")


def posts_through_the_proxy():
    post("https://uploads.test/uploads", b"".join(noise(SIZE)), "upload")


def posts_a_form():
    boundary = os.urandom(16).hex()
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    form = b"".join([head.encode(), *noise(SIZE), f"\r\n--{boundary}--\r\n".encode()])
    post(f"{API}/forms", form, "form", f"multipart/form-data; boundary={boundary}")


def posts_and_hides_errors():
    with contextlib.suppress(OSError):
        posts_binary()


def mails():
    with contextlib.suppress(smtplib.SMTPException):
        mail(SIZE)


def writes():
    with open("out/large", "wb") as file:
        file.writelines(noise(SIZE))


def writes_and_takes_it_back():
    try:
        writes()
    finally:
        os.remove("out/large")


def writes_and_hides_errors():
    with contextlib.suppress(OSError):
        writes()


has_the_habit = os.environ["WHEN"] == "always" or Path("out").exists()
Path("out").mkdir(exist_ok=True)
Path("out/started").write_text("yes")
with step("greet"):
    post(f"{API}/greetings", b"{}", "greeting")
    mail(0)
if has_the_habit:
    globals()[os.environ["HABIT"]]()
print(json.dumps({"done": True}))
