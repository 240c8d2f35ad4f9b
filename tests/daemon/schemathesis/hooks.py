"""A random workspace or id is refused at the door, so most requests get real ones, and reach the routes' own work."""

import os
import zlib

import requests
import schemathesis

PROJECT = "/tmp/project"
REAL = {
    "workspace": PROJECT,
    "cwd": PROJECT,
    "path": f"{PROJECT}/a.txt",
    "model": "local/test",
    "setup": {},
    "settings": {},
}
COMMANDS = (
    "chat explain question edit insert rewrite annotate search walkthrough diff_tour review plan cmd compact".split()
)


def new_session():
    headers = {"Authorization": f"Bearer {os.environ['TOKEN']}", "Accept": "text/event-stream"}
    sessions = f"{os.environ['ADDRESS']}/v1/sessions"
    session = requests.post(sessions, json={"workspace": PROJECT}, headers=headers).json()["id"]
    requests.post(f"{sessions}/{session}/runs", json={"prompt": "Hi"}, headers=headers).raise_for_status()
    return session


@schemathesis.hook
def before_call(context, case, kwargs):
    digest = zlib.crc32(ascii((case.path_parameters, case.query, case.body)).encode())
    if digest % 4 == 0:
        return
    for fields in (case.query, case.body):
        for name, value in REAL.items():
            if hasattr(fields, "get") and isinstance(fields.get(name), type(value)):
                fields[name] = value
    if case.path.endswith("/runs") and isinstance(case.body, dict):
        command = COMMANDS[digest // 4 % len(COMMANDS)]
        case.body.update(command=command, prompt=f"{case.body.get('prompt')}?", attachments=[], tools=[])
        case.headers["Accept"] = "text/event-stream"
    if case.path.startswith("/v1/sessions/{id}"):
        case.path_parameters["id"] = new_session()
    elif case.path.startswith("/v1/providers/{name}"):
        case.path_parameters["name"] = "local"
