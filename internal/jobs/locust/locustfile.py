"""The master's side of trainbot. The load itself comes from `trainbot worker` processes.

    locust -f locustfile.py --master --host ws://game:8080 -u 50000 -r 500

The master exits 3 on a desync, 4 if the server broke or nothing was checked, 5 if too much was lost with its workers,
1 if a check or a threshold failed, and 2 if the workers could not start.
"""

from __future__ import annotations

import argparse
import functools
import heapq
import json
import logging
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import TypedDict

import gevent
from locust import User, events, task
from locust.env import Environment
from locust.rpc import Message
from locust.runners import STATE_MISSING, STATE_RUNNING, MasterRunner

# The trainbot that wrote this file, and its flags: for each, argparse's action, its choices and its help.
PROGRAM = ""
OPTIONS: dict[str, tuple[str, list[str], str]] = {}  # filled in

EXIT_CODES_BY_RANK = (3, 4, 5, 1, 2)
FULL_SHARE = 0.99
FINISH_SECONDS = 20
GRANT_SECONDS = 6


class Report(TypedDict, total=False):
    """What a worker adds to Locust's statistics. The last three come only when it has finished."""

    finished: bool
    exit_code: int
    checked: bool
    checked_seconds: float
    lost_seconds: float
    min_coverage: float
    reason: str
    warnings: list[str]
    missing: list[str]


class Stats(TypedDict, total=False):
    """The part of a worker's statistics that is read here."""

    trainbot: Report


class Ask(TypedDict):
    """A worker's request for its bots' numbers, and perhaps for the job."""

    serial: int
    job: bool
    bots: int
    has: int


class Packed(TypedDict):
    """What `trainbot worker --pack-job` prints."""

    job: str
    shown_host: str


class Trainbot(User):
    """One user is one bot. This class only tells Locust that there is a kind of user."""

    @task
    def run_on_a_worker(self) -> None:
        logging.error("trainbot's users run on `trainbot worker` processes; start locust with --master")
        self.environment.runner.quit()


@events.init_command_line_parser.add_listener
def add_options(parser: argparse.ArgumentParser) -> None:
    add = functools.partial(parser.add_argument, include_in_web_ui=False)
    add("--trainbot-program", metavar="FILE", help="trainbot: its binary, if it is not on PATH")
    for name, (action, _, text) in OPTIONS.items():
        add_flag = functools.partial(add, dest="trainbot_" + name, action=action, help="trainbot: " + text.replace("%", "%%"))
        if action == "append":
            add_flag = functools.partial(add_flag, metavar="VALUE")
        try:
            add_flag("--" + name, "--trainbot-" + name)
        except argparse.ArgumentError:  # Locust has an option of that name
            add_flag("--trainbot-" + name)


def flags_given(options: argparse.Namespace) -> Iterator[str]:
    for name, (_, choices, _) in OPTIONS.items():
        given, locusts = getattr(options, "trainbot_" + name), getattr(options, name, None)
        if given is True:
            yield "--" + name
        elif given:
            yield from (f"--{name}={value}" for value in given)
        elif locusts in choices:  # newer versions of Locust take --profile for themselves
            yield f"--{name}={locusts}"


class Job:
    """What the workers are to do. The host is a part of it, and Locust itself gets only what may be shown of that."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.flags = list(flags_given(options))
        self.program: str = options.trainbot_program or shutil.which(PROGRAM) or "trainbot"
        self.number, self.text, self.shown_host = 0, "", ""
        self.pack(options.host or "")

    def set_host(self, host: str | None) -> None:
        """The web UI sends back the host that it was shown, unless the user typed another."""
        if (host or "") != self.shown_host:
            self.pack(host or "")

    def pack(self, host: str) -> None:
        variables = {"TRAINBOT_" + name.upper().replace("-", "_") for name in [*OPTIONS, "job-key"]}
        if self.flags or not variables.isdisjoint(os.environ) or any(mark in host for mark in "@?#"):
            packed = self.run_trainbot(host)
        else:
            packed = {"job": json.dumps({"host": host}), "shown_host": host}
        self.number, self.text, self.shown_host = self.number + 1, packed["job"], packed["shown_host"]

    def run_trainbot(self, host: str) -> Packed:
        """trainbot checks the flags, gathers the files, and seals the job or refuses one that has a secret."""
        command = [self.program, "worker", "--pack-job", *self.flags]
        try:
            done = subprocess.run(command, env={**os.environ, "TRAINBOT_JOB_HOST": host}, stdout=subprocess.PIPE)
        except OSError as error:
            logging.error("trainbot: the master needs trainbot; put it on PATH, or give --trainbot-program (%s)", error)
            sys.exit(2)
        if done.returncode != 0:
            sys.exit(2)
        packed: Packed = json.loads(done.stdout)
        if "shown_host" not in packed:
            logging.error("trainbot: %s is not the version that wrote this locustfile", self.program)
            sys.exit(2)
        return packed


def keep_secrets_from_locust(environment: Environment, job: Job) -> None:
    """Locust shows its host in the web UI and in reports, and sends it and all its options with each spawn message."""
    environment.host = environment.parsed_options.host = job.shown_host
    type(environment).host = property(lambda _: job.shown_host, lambda _, host: job.set_host(host))
    server_class = type(environment.runner.server)  # Locust makes a new server after a network error
    send = server_class.send_to_client

    def send_without_options(server: object, message: Message) -> None:
        if message.type == "spawn":
            message.data["parsed_options"] = {"trainbot_job_number": job.number}
        send(server, message)

    server_class.send_to_client = send_without_options


class Worker:
    """What the master knows of one connection of a worker, in the test in hand."""

    def __init__(self) -> None:
        self.users, self.unreported_seconds = 0, 0.0
        self.report: Report = {}
        self.numbers: list[int] = []
        self.lost = self.evicted = self.replaced = False


class Master:
    """Hands out the job and the bots' numbers, and keeps the account of what was checked."""

    def __init__(self, runner: MasterRunner, job: Job) -> None:
        self.runner, self.job = runner, job
        self.workers: dict[str, Worker] = {}
        self.free_numbers: list[int] = []
        self.next_number = 0
        self.exit_codes: set[int] = set()
        self.testing = self.checked = False
        self.min_coverage = 0.9  # until a worker has said what the job asks for
        self.checked_seconds = self.server_lost_seconds = self.worker_lost_seconds = 0.0
        self.absent_users, self.counted_at = 0, time.monotonic()
        self.finished: set[str] = set()
        self.warnings: set[str] = set()
        self.missing_incidents: set[str] | None = None
        self.index_of: Callable[[str], int] = runner.get_worker_index
        # A waiting worker may have been given its index before this file had its say.
        self.early_indexes = {client_id.partition("~")[0]: self.index_of(client_id) for client_id in runner.clients}
        runner.get_worker_index = self.worker_index
        runner.register_message("trainbot_ask", lambda msg, **_: gevent.spawn(self.grant, msg.node_id, msg.data))

    def worker(self, client_id: str) -> Worker:
        return self.workers.setdefault(client_id, Worker())

    def is_live(self, client_id: str) -> bool:
        return client_id in self.runner.clients and self.runner.clients[client_id].state != STATE_MISSING

    def worker_index(self, client_id: str) -> int:
        """A worker redials under a new identity. It keeps its index, so that its bots are the same players."""
        name, _, attempt = client_id.partition("~")
        for client in self.runner.clients.all:
            other_name, _, other_attempt = client.id.partition("~")
            if other_name == name and attempt and int(other_attempt) < int(attempt):
                client.heartbeat = min(client.heartbeat, -1)
                self.worker(client.id).replaced = True
        return self.early_indexes[name] if name in self.early_indexes else self.index_of(name)

    def release(self, worker: Worker, keep: int = 0) -> None:
        for number in worker.numbers[keep:]:
            heapq.heappush(self.free_numbers, number)
        del worker.numbers[keep:]

    def grant(self, client_id: str, ask: Ask) -> None:
        """Leases the lowest free numbers, so that N bots need only the first N rows of the credentials."""
        worker, deadline = self.worker(client_id), time.monotonic() + GRANT_SECONDS
        self.release(worker, keep=min(ask["has"], ask["bots"]))
        needed = ask["bots"] - len(worker.numbers)
        # When users move between workers, the one that gains may ask before the one that loses.
        while needed > len(self.free_numbers) + max(0, self.runner.target_user_count - self.next_number) and time.monotonic() < deadline:
            for other in self.workers.values():
                if (other.lost or other.replaced) and other.numbers:
                    other.evicted = True
                    self.release(other)
            gevent.sleep(0.05)
        numbers = [heapq.heappop(self.free_numbers) for _ in range(min(needed, len(self.free_numbers)))]
        fresh = range(self.next_number, self.next_number + needed - len(numbers))
        numbers, self.next_number = numbers + list(fresh), self.next_number + len(fresh)
        worker.numbers += numbers
        grant = {"serial": ask["serial"], "numbers": numbers, "job": self.job.text if ask["job"] else ""}
        self.runner.send_message("trainbot_grant", grant, client_id)

    def note_report(self, client_id: str, data: Stats) -> None:
        worker, report = self.worker(client_id), data.get("trainbot", {})
        self.exit_codes.add(report.get("exit_code", 0))
        self.checked = self.checked or report.get("checked", False)
        self.min_coverage = report.get("min_coverage", self.min_coverage)
        if "checked_seconds" in report:
            self.checked_seconds += report["checked_seconds"] - worker.report.get("checked_seconds", 0)
            self.server_lost_seconds += report["lost_seconds"] - worker.report.get("lost_seconds", 0)
        worker.unreported_seconds = 0
        if report.get("finished"):
            self.note_finish(client_id, worker, report)
            return
        worker.report = report
        if worker.evicted:  # it is back, but other bots have its numbers by now
            self.runner.send_message("reconnect", None, client_id)
        elif worker.lost and self.is_live(client_id):
            worker.lost = False

    def note_finish(self, client_id: str, worker: Worker, report: Report) -> None:
        self.finished.add(client_id)
        self.release(worker)
        worker.report = {}
        if report.get("exit_code") and "reason" in report:
            logging.error("trainbot: worker %d: %s", self.runner.get_worker_index(client_id), report["reason"])
        for warning in report.get("warnings", []):
            if warning not in self.warnings:
                self.warnings.add(warning)
                logging.warning("trainbot: worker %d: %s", self.runner.get_worker_index(client_id), warning)
        if "missing" in report:
            missing = set(report["missing"])
            self.missing_incidents = missing if self.missing_incidents is None else self.missing_incidents & missing

    def count_lost_workers(self) -> None:
        """A lost worker's users count as unchecked from its last report, until other bots take their place."""
        now = time.monotonic()
        if self.testing:
            short_by = max(0, self.runner.target_user_count - self.runner.user_count)
            self.absent_users = min(self.absent_users, short_by)
            self.worker_lost_seconds += self.absent_users * (now - self.counted_at)
            for client_id, worker in self.workers.items():
                # Locust's count is newer than the last report. A worker that quits early keeps its count, since its bots are lost too.
                if self.is_live(client_id) and client_id not in self.finished:
                    worker.users = self.runner.clients[client_id].user_count
                worker.unreported_seconds += 0 if worker.lost else worker.users * (now - self.counted_at)
        self.counted_at = now
        for client_id, worker in list(self.workers.items()):
            if worker.lost or self.is_live(client_id):
                continue
            worker.lost = True
            if self.testing and worker.users:
                logging.warning("trainbot: worker %d was lost with its %d bots", self.runner.get_worker_index(client_id), worker.users)
                self.absent_users += worker.users
                self.worker_lost_seconds += worker.unreported_seconds
            if worker.replaced and self.runner.state == STATE_RUNNING:
                gevent.spawn(self.runner.start, self.runner.target_user_count, self.runner.spawn_rate)

    def watch(self) -> None:
        while True:
            # Older versions of Locust say nothing unasked, so a worker could not tell a frozen one from an idle one.
            self.runner.send_message("trainbot_alive")
            for _ in range(4):
                gevent.sleep(0.25)
                self.count_lost_workers()

    def start_test(self, **_: object) -> None:
        self.workers, self.free_numbers, self.next_number = {}, [], 0
        self.testing, self.absent_users, self.missing_incidents = True, 0, None
        self.finished.clear()

    def finish_test(self, **_: object) -> None:
        """Locust gives its workers half a second, and a bot may need longer to see out a gap or fetch a diff."""
        if not self.testing:
            return
        self.count_lost_workers()
        self.testing, stopped_at = False, time.monotonic()
        self.finished.clear()
        self.runner.send_message("trainbot_finish")
        while time.monotonic() < stopped_at + FINISH_SECONDS and any(self.is_live(c) and c not in self.finished for c in self.runner.clients):
            gevent.sleep(0.05)
        for client_id, worker in list(self.workers.items()):
            if worker.users and not worker.lost and client_id not in self.finished:
                logging.warning("trainbot: worker %d gave no last report on its %d bots", self.runner.get_worker_index(client_id), worker.users)
                self.worker_lost_seconds += worker.unreported_seconds
        if not self.finished:
            logging.error("trainbot: every worker was lost, so none saw the test to its end")
            self.exit_codes.add(5)
        for text in sorted(self.missing_incidents or ()):
            logging.error("trainbot: %s", text)
            self.exit_codes.add(1)

    def set_exit_code(self, environment: Environment, **_: object) -> None:
        self.finish_test()  # Locust skips test_stopping if it took the test for stopped already
        served = self.checked_seconds + self.server_lost_seconds
        if not self.checked:
            logging.error("trainbot: nothing was checked")
            if self.exit_codes.isdisjoint({2, 5}):
                self.exit_codes.add(4)
        elif served > 0:
            share = self.checked_seconds / (served + self.worker_lost_seconds)
            logging.log(
                logging.INFO if share >= FULL_SHARE else logging.WARNING,
                "trainbot: coverage %.1f%% (bot-seconds: %.1f checked, %.1f not served by the server, %.1f lost with workers)",
                int(share * 1000) / 10,
                self.checked_seconds,
                self.server_lost_seconds,
                self.worker_lost_seconds,
            )
            if share < self.min_coverage:
                self.exit_codes.add(4 if self.checked_seconds / served < self.min_coverage else 5)
        environment.process_exit_code = next((code for code in EXIT_CODES_BY_RANK if code in self.exit_codes), environment.process_exit_code)


@events.init.add_listener
def start(environment: Environment, **_: object) -> None:
    if not isinstance(environment.runner, MasterRunner):
        return
    job = Job(environment.parsed_options)
    keep_secrets_from_locust(environment, job)
    master = Master(environment.runner, job)
    events.worker_report.add_listener(master.note_report)
    events.test_start.add_listener(master.start_test)
    events.test_stopping.add_listener(master.finish_test)
    events.quitting.add_listener(master.set_exit_code)
    gevent.spawn(master.watch)
