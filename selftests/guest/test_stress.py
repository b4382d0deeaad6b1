# SPDX-License-Identifier: GPL-2.0-only
"""Random changes of every kind, under which numbered calls must still add up.

    scripts/vm --timeout 1500 env STRESS_SECONDS=1200 STRESS_SEED=7 selftests/guest/run stress

The seed decides what is done, and the scheduler how it interleaves.
"""

import os
import random
import time
from pathlib import Path

from harness import (
    Process,
    Tracer,
    apply,
    change,
    equal,
    load_module,
    note,
    parse,
    processes,
    run,
    sessions,
    test,
    tracectl,
    undo,
)
from library import Connection
from machine import CPU1, assert_untouched, set_cpu1
from workload import KERNEL_RULE, Workload, exactly_once, probe, rule, save, stream

SECONDS = int(os.environ.get("STRESS_SECONDS", 6))
SEED = int(os.environ.get("STRESS_SEED", 1))
STEPS = 80  # between two audits

LEDGERS = "a", "b", "c"


def noise():
    return (probe(), probe("step_0?1"), probe("step_1[0-3]?"), probe("held"), KERNEL_RULE,
            "k:vfs_read", "k:schedule", "k:do_exit", "k:kernel_clone",
            "t:sched:sched_switch", "t:kmem:kfree", "sys:*")


def questions():
    """Arguments of enable, for a session that overwrites."""
    numbered, steps = probe(), probe("step_0[0-3]?")
    return (f"--under '{numbered} if arg1 & 1' '{steps}' k:vfs_read t:sched:sched_switch",
            f"--under '{numbered} if $duration > 20us' '{steps}' 'sys:*'",
            "--under 'sys:* if ret > 0' k:schedule k:kernel_clone t:kmem:kfree",
            "--under k:handle_irq_event t:irq:irq_handler_entry",
            f"--by arg1 {numbered}",
            "--by '$comm,$stack' k:vfs_read k:schedule t:sched:sched_wakeup",
            f"--by '$stack' --stack-size 1K {numbered}",
            "--by '$comm' --value ret 'sys:*'",
            f"--snapshot-on '{numbered} if arg1 == 500' '{steps}'",
            f"--snapshot-on 'k:schedule if $duration > 5ms' {numbered}",
            f"--no-jumps {numbered}",
            f"'{numbered}(n=arg1) until sys:wait4'")


class Epoch:
    """One life of the module.

    Each counted process is in exactly one ledger session, and those never lose the rule
    for numbered(). One more session counts all their calls by groups. Everything else, the
    noise, comes and goes as it likes.
    """

    def __init__(self, rng):
        self.rng = rng
        self.connection = Connection()
        self.readers, self.noise_sessions, self.victims = {}, [], []
        self.calls = self.jumps = self.names = 0
        self.holder = {Workload(): rng.choice(LEDGERS) for _ in range(2)}
        self.counted = list(self.holder)
        batch = self.connection.batch()
        for session in LEDGERS:
            batch.create(session, buffer=16 << 20).enable(session, rule())
        for workload, session in self.holder.items():
            batch.attach(session, workload.pid, follow=True)
        batch.commit()
        apply("create groups", *(f"attach groups -f -p {each.pid}" for each in self.counted),
              f"enable groups --by arg1 {probe()}")
        for workload in self.counted:
            self.make_busy(workload)

    def make_busy(self, workload):
        workload.do("spin 1000", "busy -1", self.rng.choice(("forks", "cycle", "busy -1")))

    def hand_over(self):
        workload = self.rng.choice(self.counted)
        target = self.rng.choice([name for name in LEDGERS if name != self.holder[workload]])
        batch = self.connection.batch().handover(self.holder[workload], target, workload.pid)
        if self.rng.random() < 0.2:
            assert batch.create(target).attempt()
        else:
            batch.commit()
            self.holder[workload] = target

    def change_a_ledger(self):
        session, steps = self.rng.choice(LEDGERS), probe(f"step_0{self.rng.randrange(10)}?")
        batch = self.connection.batch().enable(session, steps, self.rng.random() < 0.5)
        if self.rng.random() < 0.5:
            batch.disable(session, probe("step_*"))
        batch.commit()

    def add_noise(self):
        self.names += 1
        name = f"noise{self.names}"
        texts = self.rng.sample(noise(), 2)
        size = 32768 if "sys:*" in texts else 4096  # a ring must hold four of its largest events
        batch = self.connection.batch().create(name, size, self.rng.choice(("drop", "overwrite")))
        for text in texts:
            batch.enable(name, text, self.rng.random() < 0.5)
        for workload in self.counted + self.victims:
            if self.rng.random() < 0.6:
                batch.attach(name, workload.pid, self.rng.random() < 0.5)
        batch.commit()
        self.noise_sessions.append(name)

    def add_a_question(self):
        self.names += 1
        name = f"noise{self.names}"
        tasks = self.counted + self.victims
        scope = self.rng.choice(["-a", *(f"-f -p {each.pid}" for each in tasks)])
        # A table of groups takes tens of megabytes.
        while len(self.noise_sessions) > 5:
            self.remove_noise()
        apply(f"create {name} --buffer 128K --on-full overwrite", f"attach {name} {scope}",
              f"enable {name} {self.rng.choice(questions())}")
        self.noise_sessions.append(name)

    def read_noise(self):
        """Lists what is running, reads groups and thaws, all while the session changes."""
        if self.noise_sessions:
            name = self.rng.choice(self.noise_sessions)
            tracectl(*self.rng.choice((("stream", name, "--drain", "--open"),
                                       ("stat", "--session", name),
                                       ("snapshot", name, "-o", "noise", "--wait", "-d", "50ms"))),
                     status=None)

    def end_a_tracer_of_slow_calls(self):
        Tracer("trace", "--slower-than", "1ms", "-f", "-p", self.rng.choice(self.counted).pid,
               rule(), "k:schedule", "k:vfs_read(name=file->f_path.dentry->d_name.name)",
               "sys:*").stop()

    def remove_noise(self):
        if self.noise_sessions:
            self.connection.batch().destroy(self.take(self.noise_sessions)).commit()

    def take(self, items):
        return items.pop(self.rng.randrange(len(items)))

    def fork(self):
        self.rng.choice(self.counted).do(self.rng.choice(("vfork 3", "grandchildren 3")))

    def exec(self):
        workload = self.rng.choice(self.counted)
        self.calls += workload.do("join 1")
        workload.do("exec")
        self.make_busy(workload)

    def start_or_kill_a_victim(self):
        if self.victims:
            self.take(self.victims).process.kill()
        else:
            self.victims.append(Workload())
            self.make_busy(self.victims[0])

    def start_or_stop_a_reader(self):
        session = self.rng.choice(LEDGERS)
        if session in self.readers:
            self.readers.pop(session).stop()
        else:
            self.readers[session] = stream(session)

    def kill_a_tracer(self):
        """At any point of its life."""
        tracer = Process("tracectl", "record", "-o", "noise", "--buffer", "64K", "-f", "-p",
                         self.rng.choice(self.counted).pid, self.rng.choice(noise()))
        time.sleep(self.rng.random() / 2)
        tracer.kill()

    def toggle_a_cpu(self):
        set_cpu1(CPU1.read_text() == "0\n")

    def reload_a_traced_module(self):
        run("modprobe", "dummy", "numdummies=1")
        self.connection.batch().enable(self.rng.choice(LEDGERS), "k:dummy:dummy_[gs]et*",
                                       self.rng.random() < 0.5).commit()
        run("rmmod", "dummy")

    WEIGHTS = {hand_over: 30, change_a_ledger: 8, add_noise: 6, remove_noise: 6, fork: 6, exec: 3,
               start_or_kill_a_victim: 4, start_or_stop_a_reader: 4, kill_a_tracer: 2,
               toggle_a_cpu: 2, reload_a_traced_module: 1, add_a_question: 5, read_noise: 3,
               end_a_tracer_of_slow_calls: 1}

    def step(self):
        [action] = self.rng.choices(list(self.WEIGHTS), self.WEIGHTS.values())
        note(action.__name__)
        action(self)

    def audit(self):
        self.calls += sum(workload.do("join 1") for workload in self.counted)
        for reader in self.readers.values():
            reader.stop()
        batch = self.connection.batch()
        for session in LEDGERS:
            save(session)
        exactly_once(self.calls, *LEDGERS)
        rows = parse(tracectl("stat", "--session", "groups", "--format", "json").out)
        equal(sum(row["count"] for row in rows), self.calls)
        self.jumps = sessions()["groups"]["probes"][0]["jumps"]
        others = "groups", *self.noise_sessions
        equal(sorted(self.connection.sessions()), sorted((*LEDGERS, *others)))
        for session in *LEDGERS, *others:
            batch.destroy(session)
        batch.commit()
        self.connection.close()
        assert_untouched(*(workload.pid for workload in self.counted))

        for workload in self.counted + self.victims:
            workload.process.kill()
        for session in LEDGERS:
            os.remove(session)
        undo.close()
        processes.clear()


def show_fatal_signals():
    """Has the kernel log the registers and the code of a process that crashes."""
    change(Path("/proc/sys/kernel/print-fatal-signals"), 1)


@test(timeout=SECONDS + 300)
def calls_add_up():
    rng = random.Random(SEED)
    end = time.monotonic() + SECONDS
    epochs = calls = jumps = 0
    while time.monotonic() < end:
        show_fatal_signals()
        epoch = Epoch(rng)
        for _ in range(STEPS):
            epoch.step()
        epoch.audit()
        run("rmmod", "tracectl")
        load_module()
        epochs += 1
        calls += epoch.calls
        jumps += epoch.jumps
    print(f"# seed {SEED}: {epochs * STEPS} steps, {epochs} reloads, {calls} calls, "
          f"{jumps} by jump")
