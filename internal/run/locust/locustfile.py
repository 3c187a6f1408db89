"""The master's side of trainbot. The load itself comes from `trainbot worker` processes.

    locust -f locustfile.py --master --host ws://game:8080 -u 50000 -r 500

The master exits 3 on a desync, 4 if the server broke or nothing was checked, 1 if a scenario's check failed,
and 2 if the workers could not start.
"""

import base64
import json
import logging
import os
import posixpath
import re
import sys
import time

import gevent
from locust import User, events, task
from locust.runners import STATE_MISSING, MasterRunner

EXIT_CODES_BY_RANK = (2, 3, 4, 5, 1)
FINISH_SECONDS = 20
INCLUDE = re.compile(r"""(?im)^[^#\n]*?\binclude\s*:\s*(?:"([^"]+)"|'([^']+)'|([^#,}\]\r\n]+))""")

exit_codes, checking, finished = set(), set(), set()


class Trainbot(User):
    """One user is one bot. This class only tells Locust that there is a kind of user."""

    @task
    def run_on_a_worker(self):
        logging.error("trainbot's users run on `trainbot worker` processes; start locust with --master")
        self.environment.runner.quit()


@events.init_command_line_parser.add_listener
def add_options(parser):
    def add(*names, **details):
        parser.add_argument(*names, include_in_web_ui=False, **details)

    add("--scenario", default="", help="trainbot: a scenario file, or a bundled scenario's name")
    add("--var", action="append", default=[], help="trainbot: NAME=VALUE for the scenario")
    add("--train-data", default="", help="trainbot: the server's train.json")
    add("--seed", type=int, default=None, help="trainbot: the seed of everything random")
    add("--verify", choices=("hash", "order"), default=None, help="trainbot: what the bots check")
    add("--actions", action="store_true", default=False, help="trainbot: the bots play at random")


def read_with_includes(name, variables, files):
    with open(name, "rb") as file:
        content = file.read()
    files[name] = base64.b64encode(content).decode()
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", "replace")
    for variable, value in variables.items():
        text = text.replace("${%s}" % variable, value)
    for match in INCLUDE.findall(text):
        included = posixpath.normpath(posixpath.join(posixpath.dirname(name), "".join(match).strip().replace("\\", "/")))
        if included not in files and os.path.isfile(included):
            read_with_includes(included, variables, files)


def describe_job(options):
    scenario = options.scenario.replace(os.sep, "/")
    variables = dict(pair.partition("=")[::2] for pair in options.var)
    job = {"scenario": scenario, "vars": variables, "files": {}, "seed": options.seed, "verify": options.verify, "actions": options.actions}
    if os.path.isfile(scenario):
        read_with_includes(scenario, variables, job["files"])
    if options.train_data:
        with open(options.train_data, "rb") as file:
            job["train_data"] = base64.b64encode(file.read()).decode()
    return json.dumps(job)


@events.init.add_listener
def start(environment, **_):
    if not isinstance(environment.runner, MasterRunner):
        return
    try:
        # Locust sends its options to the workers with every spawn message.
        environment.parsed_options.trainbot_job = describe_job(environment.parsed_options)
    except OSError as error:
        logging.error("trainbot: %s", error)
        sys.exit(2)
    gevent.spawn(show_signs_of_life, environment.runner)


def show_signs_of_life(runner):
    """Older masters say nothing unasked, so a worker could not tell a frozen one from an idle one."""
    while True:
        runner.send_message("trainbot_alive")
        gevent.sleep(1)


@events.worker_report.add_listener
def note_report(client_id, data):
    report = data.get("trainbot", {})
    exit_codes.add(report.get("exit_code", 0))
    if report.get("checked"):
        checking.add(client_id)
    if report.get("finished"):
        finished.add(client_id)


@events.test_stopping.add_listener
def wait_for_last_reports(environment, **_):
    """Locust gives its workers half a second, and a bot may need longer to see out a gap or fetch a diff."""
    runner = environment.runner
    if not isinstance(runner, MasterRunner):
        return
    finished.clear()
    runner.send_message("trainbot_finish")
    deadline = time.monotonic() + FINISH_SECONDS
    while time.monotonic() < deadline and any(w.id not in finished and w.state != STATE_MISSING for w in runner.clients.all):
        gevent.sleep(0.05)


@events.quitting.add_listener
def set_exit_code(environment, **_):
    if not checking:
        logging.error("trainbot: nothing was checked")
        exit_codes.add(4)
    environment.process_exit_code = next((code for code in EXIT_CODES_BY_RANK if code in exit_codes), environment.process_exit_code)
