"""The summary, the page and the trace."""

import json
import subprocess
from html.parser import HTMLParser

import pytest
from recorded import NAMES, RECORDS, load, ranks_of, save

HOSTILE = "</pre></title></text><script>document.title='ran'</script><img src=x>\"'&lt;"
MPI_JOB = "communication.openmpi-tables.planted"


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.texts, self.attributes = [], [], set()
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def page_of(oarlock, record):
    result = oarlock.run("report", save(oarlock, record), "--output", "page.html")
    return result.stdout, (oarlock.folder / "page.html").read_text()


@pytest.fixture
def hostile():
    record = load(MPI_JOB) | {"command": ["echo", HOSTILE], "name": HOSTILE, "id": HOSTILE}
    record["sweep"] = json.loads((RECORDS / "sweep.json").read_text())["sweep"]
    record["sweep"]["trials"][1]["change"]["variables"] = {"A": HOSTILE}
    record["profile"][0]["missing"] = [HOSTILE + "\x1b[2J"]
    ranks_of(record)[0]["workers"][0]["name"] = HOSTILE
    ranks_of(record)[0]["library"] = {"stages": [{"name": HOSTILE}]}
    function = {"name": HOSTILE, "library": HOSTILE, "callee": HOSTILE, "seconds": 9}
    calls = [{"name": HOSTILE, "seconds": 9}]
    record["profile"][0]["stacks"] = [{"language": "R", "functions": [function], "calls": calls}]
    return record


def assert_is_whole_and_inert(page):
    assert not {"script", "img", "link", "iframe"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert sum(HOSTILE in text for text in page.texts) >= 10
    assert {"Speed-up", "Where the time went", "Timeline", "Traffic"} <= set(page.texts)
    assert page.texts.index("MPI calls") < page.texts.index("Traffic")
    assert "communication efficiency" in page.texts
    assert page.tags.count("svg") == 5


def test_users_text_stays_text(oarlock, hostile):
    summary, markup = page_of(oarlock, hostile)
    assert_is_whole_and_inert(Page(markup))
    assert "\x1b" not in summary + markup
    oarlock.run("report", "record.json")
    assert (oarlock.folder / "oarlock-report.html").exists()


@pytest.mark.cluster
def test_chromium_builds_the_same_page(oarlock, hostile, folder):
    page_of(oarlock, hostile)
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    browser = [
        "chromium",
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        *quiet,
        "--no-proxy-server",
    ]
    browser += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}/browser"]
    result = subprocess.run(
        [*browser, "--enable-logging=stderr", "--dump-dom", (folder / "page.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    assert_is_whole_and_inert(Page(result.stdout))
    assert "CONSOLE" not in result.stderr


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("planted")])
def test_the_summary_fits_a_terminal(oarlock, name):
    summary, markup = page_of(oarlock, load(name))
    assert max(map(len, summary.splitlines())) <= 80 and summary.count("\n") <= 40
    assert f"{name.split('.')[0]}: " in summary
    assert not any(word in markup for word in [" nan", "-nan", '"nan', "inf "])


def test_the_page_of_a_large_job_stays_small(oarlock):
    record = load(MPI_JOB)
    task, model = record["profile"][0], ranks_of(record)[0]
    record["ranks"] = [{"rank": rank} for rank in range(512)]
    peers = {"messages": [1], "sent_bytes": [1024], "fetched_bytes": [0]}
    task["ranks"] = [
        model | {"rank": rank, "mpi": model["mpi"] | {"peers": peers | {"ranks": [511 - rank]}}}
        for rank in range(512)
    ]
    markup = page_of(oarlock, record)[1]
    assert len(markup) < 2_000_000
    assert "0 to 504: 8.0 KiB" in Page(markup).texts


def test_the_trace_holds_each_workers_cpu_time(oarlock):
    record = load("imbalance.r-imbalance.planted")
    oarlock.json("report", save(oarlock, record), "--trace", "trace.json")
    events = json.loads((oarlock.folder / "trace.json").read_text())["traceEvents"]
    names = {event["args"]["name"]: event["tid"] for event in events if event["ph"] == "M"}
    for worker in ranks_of(record)[0]["workers"]:
        thread = names[f"{worker['name']} {worker['thread']}"]
        slices = [event for event in events if event["ph"] == "X" and event["tid"] == thread]
        seconds = sum(each["dur"] * int(each["name"][8:-1]) / 1e8 for each in slices)
        assert seconds == pytest.approx(worker["cpu_seconds"], abs=0.12)


def test_the_stored_sweep_and_traffic_of_version_1_stay_the_same(oarlock):
    assert oarlock.json("report", RECORDS / "sweep.json")["scaling"]["best_trial"] == 1
    oarlock.json("report", save(oarlock, load(MPI_JOB)), "--traffic", "traffic.json")
    written = json.loads((oarlock.folder / "traffic.json").read_text())
    assert written == json.loads((RECORDS / "traffic.json").read_text())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda record: record.update(version=2), "later Oarlock"),
        (lambda record: record.update(profile=None, efficiency=None), "--profile"),
        (lambda record: record.update(profile=None, efficiency={}), "--record"),
        (lambda record: record.update(kind="traffic"), "its kind is 'traffic'"),
        (lambda record: record["profile"][0].update(interval_seconds=0), "damaged"),
        (lambda record: record["profile"][0].update(seconds=1e300), "damaged"),
        (lambda record: record["profile"][0].update(stacks=[{"calls": [{"depth": 1}]}]), "damaged"),
        (lambda record: record["ranks"].pop(), "damaged"),
        (lambda record: ranks_of(record)[0]["mpi"]["peers"].update(messages=[]), "damaged"),
        (lambda record: record.update(sweep={"points": [{"seconds": [0]}]}), "damaged"),
    ],
)
def test_a_record_that_cannot_be_reported_is_named(oarlock, damage, message):
    record = load(MPI_JOB)
    damage(record)
    errors = oarlock.run("report", save(oarlock, record), code=2).stderr
    assert "record.json: " in errors and message in errors


def test_a_page_replaces_no_file_of_the_users(oarlock, folder):
    (folder / "page.html").write_text("mine")
    oarlock.run("report", save(oarlock, load(MPI_JOB)), "-o", "page.html", code=2)
    assert (folder / "page.html").read_text() == "mine"


def test_a_page_replaces_neither_its_record_nor_the_trace(oarlock, folder):
    oarlock.run("run", "--profile", "--record", "record.json", "true")
    errors = oarlock.run("report", "record.json", "-o", "./record.json", code=2).stderr
    assert "an input too" in errors
    assert "two files" in oarlock.run("report", "-o", "a", "--trace", "a", code=2).stderr
    assert oarlock.run("report", "record.json", "--quiet").stderr == ""
