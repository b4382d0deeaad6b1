# SPDX-License-Identifier: GPL-2.0-only
"""How the commands behave: exit statuses, signals, pipes, files, apply, status, doctor."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from harness import (
    KERNEL,
    TOP,
    Process,
    Tracer,
    apply,
    equal,
    only,
    parameters,
    parse,
    program,
    run,
    sessions,
    test,
    tracectl,
    undo,
    wait_until,
)
from shop import Shop


def sell():
    return f"u:{program('shop')}:sell"


def fails(status, words, *arguments, **options):
    result = tracectl(*arguments, status=status, **options)
    equal((result.out, result.err.count("\n")), ("", 1))
    assert words in result.err


@test(jumps="default")
def wrong_usage():
    fails(2, "no command 'tarce'", "tarce")
    fails(2, "needs a rule", "trace", "-a")
    fails(2, "needs -o FILE", "record", sell())
    fails(2, "text, tree or json, not 'ctf'", "trace", "--format", "ctf", sell())
    fails(2, "use --by '$stack'", "stat", "--stack", sell())
    fails(1, "nowhere", "stream", "nowhere")
    equal(tracectl("detach", "nowhere", "-p", 1, status=1).err,
          "tracectl: cannot detach process 1 from 'nowhere': there is no such session\n")

    message, rule, caret = tracectl("trace", "k:f(arg1:s33)", status=2).err.splitlines()
    assert "column 10" in message
    equal(caret.index("^"), rule.index("s33"))


@test(jumps="default")
def senseless_combinations():
    trigger = "record", "-o", "file", "--snapshot-on", "k:f"
    for words, *arguments in (
        ("--count needs --snapshot-on", "record", "-o", "file", "--count", 2, "k:f"),
        ("--count needs --wait", "snapshot", "s", "-o", "file", "--count", 2),
        ("-d needs --wait", "snapshot", "s", "-o", "file", "-d", 1),
        ("--max-files needs --max-size", "record", "-o", "file", "--max-files", 2, "k:f"),
        ("--max-size needs -o", "stream", "s", "--max-size", "1M"),
        ("at least 64K", "stream", "s", "-o", "file", "--max-size", 65535),
        ("a name and not -", "stream", "s", "-o", "-", "--max-size", "1M"),
        ("a device", "stream", "s", "-o", "/dev/null", "--max-size", "1M"),
        ("a name and not -", *trigger, "--count", 2, "-o", "-"),
        ("not --max-size", *trigger, "--max-size", "1M"),
        ("which --open leaves out", *trigger, "--open"),
        ("--on-full drop", *trigger, "--on-full", "drop"),
        ("--sample does not apply", *trigger, "--sample", 2),
        ("--open needs the exits", "trace", "--open", "--entry-only", "k:until"),
        ("--fold needs --format tree", "trace", "--fold", "k:f"),
        ("counts of 'tracectl stat'", "trace", "--by", "ret", "k:f"),
        ("only for spans", "stat", "--buffer", "1M", "k:f"),
        ("--session shows the rules", "stat", "--session", "s", "k:f"),
        ("no scope", "stat", "--session", "s", "-a"),
    ):
        fails(2, words, *arguments)
    assert not Path("file").exists()

    for option in "--under", "--snapshot-on":
        result = tracectl("record", "-o", "file", "k:g", option, "k:f(arg1:s33)", status=2)
        _, rule, caret = result.err.splitlines()
        equal(caret.index("^"), rule.index("s33"))


@test
def closing_line_tells_what_is_unfinished():
    shop = Shop()
    cases = {
        "2 events recorded, 0 lost; 1 call still open; 7 spans superseded":
            ("sys:read if fd == 0", "u:parse_request(k=$pid) until u:wait_for_stock(k=$pid) on k"),
        "0 events recorded, 0 lost; 1 undecided tree dropped": ("--under", "sys:read if ret < 0"),
        "nothing is open, 0 lost": ("--open", "u:handle_request"),
    }
    tracers = [Tracer("trace", "-p", shop.pid, *arguments) for arguments in cases.values()]
    shop.ask("serve 8")
    wait_until(lambda: "pipe" in Path(f"/proc/{shop.pid}/wchan").read_text(), "its next read")
    for tracer, line in zip(tracers, cases, strict=True):
        tracer.stop()
        equal(tracer.err.splitlines()[-1], f"tracectl: {line}")


@test
def open_result_that_is_not_exact():
    shop = Shop()
    apply("create s --buffer 4K", f"attach s -p {shop.pid}",
          "enable s 'u:sell(n=arg1) until u:nest(n=arg1) on n'")
    shop.ask("sell 500")
    result = tracectl("stream", "s", "--drain", "--open")
    assert "the result is not exact" in result.err
    shown, lost = re.search(r"(\d+) spans still open, (\d+) lost \(full", result.err).groups()
    equal(int(shown) + int(lost), 500)


@test
def status_of_command():
    Path("data").touch()
    tracectl("trace", sell(), "--", "sh", "-c", "exit 42", status=42)
    tracectl("trace", sell(), "--", "sh", "-c", "kill -9 $$", status=137)
    fails(127, "not in PATH", "trace", sell(), "--", "no-such-program")
    fails(126, "Permission denied", "trace", sell(), "--", "./data")
    fails(125, "no option", "trace", "--wrong", sell(), "--", "touch", "ran")
    fails(125, "sellx", "trace", sell() + "x", "--", "touch", "ran")
    assert not Path("ran").exists()


@test
def command_inherits_nothing():
    look = "sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
    equal(tracectl("record", "-o", "file", sell(), "--", *look).out, run(*look).out)


@test
def ends():
    tracectl("trace", "-d", "100ms", sell(), "--", "sleep", "1000")

    tracer = Tracer("trace", sell(), "--", "sleep", "1000")
    tracer.stop(signal.SIGTERM, status=128 + signal.SIGTERM)

    shop = Shop()
    tracer = Tracer("trace", "--format", "json", "-p", shop.pid, "u:sell", "--", "cat")
    shop.ask("sell 3")
    wait_until(lambda: tracer.out.count('"exit"') == 3, "output before the end")
    tracer.wait()
    equal(tracer.err.splitlines()[-1], "tracectl: 6 events recorded, 0 lost")
    equal(sessions(), {})


@test
def command_outlives_its_session():
    tracer = Tracer("trace", sell(), "--", "sh", "-c", "read line; exit 7")
    tracectl("destroy", *sessions())
    wait_until(lambda: "0 lost" in tracer.err, "the end of the tracing")
    tracer.wait(status=7)


@test
def stream_names_a_short_lived_process():
    apply("create s", "attach s -a", f"enable s --stack {sell()}")
    reader = Process("tracectl", "stream", "s")
    wait_until(lambda: "reading session s" in reader.err, "the reader")
    reader.send_signal(signal.SIGSTOP)
    run(program("shop"), "sell 1")
    reader.send_signal(signal.SIGCONT)
    assert re.search(r"-> sell.*\n +carry_out\+.*\n +main\+", reader.stop())


@test
def closed_pipe():
    shop = Shop()
    tracer = Process("tracectl", "trace", "-p", shop.pid, "u:sell")
    wait_until(lambda: "tracing" in tracer.err, "the probes")
    shop.ask("sell 1")
    tracer.readline()
    tracer.popen.stdout.close()
    equal(tracer.popen.wait(), 0)
    equal(tracer.err, "tracectl: tracing 1 probe\n")


@test
def full_disk():
    with open("/dev/full", "w") as full:
        result = tracectl("trace", "u:sell", "--", program("shop"), "sell 1", stdout=full,
                          status=125)
    assert "No space left" in result.err.splitlines()[-1]

    os.mkdir("small")
    run("mount", "-t", "tmpfs", "-o", "size=8k", "none", "small")
    undo.callback(subprocess.run, ["umount", os.path.abspath("small")])
    shop = Shop()
    tracer = Tracer("record", "-o", "small/file", "-p", shop.pid, "u:sell(arg1, arg2:str)")
    shop.ask("sell 2000")
    tracer.wait(status=1)
    equal(tracer.err.count("No space left"), 1)


@test
def output_files():
    Path("old").write_text("precious")
    Path("broken").write_text("#!/no/such/interpreter\n")
    os.chmod("broken", 0o755)
    tracectl("record", "-o", "old", sell() + "x", status=1)
    tracectl("record", "-o", "old", sell(), "--", "./broken", status=127)
    tracectl("snapshot", "nowhere", "-o", "old", status=1)
    equal(Path("old").read_text(), "precious")

    for name, *options in ("old",), ("packed", "--zstd"):
        tracectl("record", "-o", name, *options, "u:sell", "--", program("shop"), "sell 500")
        equal(os.stat(name).st_mode & 0o777, 0o600)
        equal(len(only(parse(tracectl("report", name, "--format", "json").out), "exit")), 500)
    assert os.path.getsize("packed") < os.path.getsize("old")


@test
def silence_is_explained():
    def explanation(*arguments):
        return tracectl("trace", *arguments).err.split("\n", 1)[1]

    shutil.copy(program("shop"), "other")
    shop = Shop()
    assert "map" in explanation("-d", "1ms", "-p", shop.pid, "u:./other:sell")
    assert "filters" in explanation("u:sell if arg1 > 5", "--", program("shop"), "sell 2")
    assert "--under" in explanation("--under", "u:nest", "u:sell", "--", program("shop"), "sell 2")
    assert "--follow" in explanation(sell(), "--", "sh", "-c", f"{program('shop')} 'sell 1'; :")

    shutil.copy("other", "upgraded")
    running = Process("./upgraded")
    running.ask("serve 0")
    os.rename("other", "upgraded")
    assert re.search("replaced|not the one", tracectl(
        "trace", "-d", "1ms", "u:./upgraded:sell").err)


@test
def apply_untidy_file():
    shop = Shop()
    apply("create clean --buffer 4M", f"attach clean -p {shop.pid}",
          "enable clean 'u:sell if arg1 > 1'")
    Path("file").write_bytes(
        f"\ufeff# it's untidy\r\n\r\n\tcreate  untidy\t--buffer 4MiB \r\n"
        f'attach untidy -p {shop.pid} # who\r\nenable untidy "u:sell if arg1 > 1"'.encode())
    tracectl("apply", "file")
    status = sessions()
    equal(status["untidy"] | {"name": "clean"}, status["clean"])


@test(jumps="default")
def apply_errors():
    for last, place in (("enable a 'k:f(arg0)'", "file:3:15: "),
                        (f" enable a {sell()}x", "file:3:11: "),
                        ("destroy  b", "file:3:10: ")):
        Path("file").write_text(f"create a\n\n{last}\n")
        fails(1, place, "apply", "file")
    fails(1, "No such file", "apply", "missing")
    equal(sessions(), {})


@test
def dry_run():
    shop, other = Shop(), Shop()
    apply("create a", f"attach a -p {shop.pid} {other.pid}", "enable a u:sell u:pack u:nest")
    before = sessions()
    plan = tracectl("apply", "--dry-run", "-", input=(
        f"enable a 'u:p[ar][ci][kc]*' 'u:sell(arg1)'\n\ndisable a u:nest\ncreate b --like a\n"
        f"handover a b -p {shop.pid}\ndestroy b\n")).out.splitlines()
    equal(plan[:3], ["line 1: enable a 'u:p[ar][ci][kc]*': 1 probe enabled, 1 probe unchanged",
                     "line 1: enable a 'u:sell(arg1)': 1 probe replaced",
                     "line 3: disable a u:nest: 1 probe disabled"])
    assert plan[3].startswith("line 4: create b") and plan[5].startswith("line 6: destroy b")
    equal(plan[4], f"line 5: handover a b -p {shop.pid}: 1 process handed over")
    fails(1, "<stdin>:1:8: ", "apply", "--dry-run", "-", input="create a")
    equal(sessions(), before)


@test
def status():
    shop = Shop()
    apply("create a --buffer 4K", f"attach a -f -p {shop.pid}",
          "enable a --entry-only 'u:sell(arg1)'", "create b --on-full block --block-timeout 2s",
          "enable b --entry-only 'u:libc:posix_spawn*'")
    shop.ask("sell 500")
    a, b = sessions().values()
    lost = a["lost"].pop("full")
    assert 400 < lost < 500
    jumps, trap = a["probes"][0].pop("jumps"), a["probes"][0].pop("trap")
    if parameters["jumps"] == "N":
        assert jumps == 0 and "switched off" in trap
    else:
        assert 0 <= jumps < 500 and trap is None
    equal(a, {
        "name": "a", "buffer": 4096, "on_full": "drop", "one_off": False, "reader": False,
        "hits": 500, "lost": {"overwritten": 0, "depth": 0, "recursion": 0, "notice": 0},
        "scope": [{"type": "process", "pid": shop.pid, "follow": True}],
        "probes": [{"probe": sell(), "name": "sell", "text": "(arg1)", "state": "enabled",
                    "entry_only": True, "hits": 500, "missed": 0}]})
    equal((b["on_full"], b["block_timeout"], b["scope"]), ("block", 2_000_000_000, []))

    text = tracectl("status", "a").out
    for part in f"process {shop.pid} (shop), following", f"full: {lost}", "500 hits  sell":
        assert part in text
    assert f"in {len(b['probes']) - 10} more probes" in tracectl("status", "b").out
    equal(tracectl("status", "-v", "b").out.count("  posix_spawn"), len(b["probes"]))


@test
def status_of_roles():
    shop = Shop()
    lines = ("create a --on-full overwrite", f"attach a -p {shop.pid}",
             "enable a --under u:handle_request --sample 4 --entry-only u:parse_request",
             "enable a --snapshot-on u:label 'u:pack until u:nest'", "enable a --by ret u:sell")
    plan = tracectl("apply", "--dry-run", "-", input="\n".join(lines)).out
    assert "line 3: enable a --under u:handle_request: 1 probe enabled" in plan
    assert "line 4: enable a --snapshot-on u:label: 1 probe enabled" in plan

    apply(*lines)
    roles = "root", "under", "trigger", "begins_span", "ends_span", "stat", "grouped", "sample"
    equal({probe["name"]: [key for key in roles if key in probe]
           for probe in sessions()["a"]["probes"]},
          {"handle_request": ["root", "sample"], "parse_request": ["under"], "label": ["trigger"],
           "pack": ["begins_span"], "nest": ["ends_span"], "sell": ["stat", "grouped"]})
    text = tracectl("status").out
    for part in ("--sample 4  (the root of --under)", "--entry-only  (only under a root)",
                 "(triggers a snapshot)", "(begins a span)", "--stat  (counted in groups)"):
        assert part in text


@test(when=KERNEL == "6.12", jumps="default")  # nothing in it depends on the kernel
def completion():
    tracectl("create", "web")
    cases = {
        "tracectl sn": "snapshot",
        "tracectl trace --sl": "--slower-than",
        "tracectl enable --sample 3 w": "web",
        f"tracectl enable web {sell()[:-1]}": "sell",
        f"tracectl trace --under {sell()[:-1]}": "sell",
        "tracectl stat --session w": "web",
        "tracectl stat --by 'ret,$st": "ret,$stack",
    }
    script = f". /usr/share/bash-completion/bash_completion; . {TOP}/ctl/cli/tracectl.bash" + """
        COMP_WORDBREAKS=' :'
        for COMP_LINE; do
            read -ra COMP_WORDS <<<"${COMP_LINE//:/ : }"
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_POINT=${#COMP_LINE}
            _tracectl
            echo "${COMPREPLY[*]}"
        done"""
    equal(run("bash", "-c", script, "bash", *cases).out.splitlines(), list(cases.values()))


@test(jumps="default")
def doctor():
    assert re.search(r"^ok +module", tracectl("doctor").out, re.M)
    powerless = run("setpriv", "--bounding-set", "-sys_admin", "tracectl", "doctor", status=1)
    assert re.search(r"^FAILED +privilege .*CAP_SYS_ADMIN.*\n +fix: .*sudo", powerless.out, re.M)
    assert "user namespace" in run("unshare", "-r", "tracectl", "doctor", status=1).out
    run("rmmod", "tracectl")
    assert re.search(r"\nFAILED +module .*\n +fix: .*modprobe", tracectl("doctor", status=1).out)
