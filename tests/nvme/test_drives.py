"""Raw drives against QEMU's controller, with the device code on the tests' lanes in the guest."""

import gzip
import json
import shutil
import subprocess
import time
from pathlib import Path

import networkx
import numpy as np
import pytest
from guest import Drive, Guest

BUILD = Path(__file__).parents[2] / "build/release"
CLIENT = BUILD / "bin/drive_client"
FIXTURE = Path(__file__).parents[1] / "fixtures/drives-1.img.gz"
GRAPH_FIXTURE = FIXTURE.with_name("drives-1-graph.img.gz")
MIB = 1 << 20
# In an array that starts after the three stripes of a single drive's own, and NumPy's header.
BAD_ELEMENT = 100_000
BAD_SECTOR = (3 * MIB + 128 + 8 * BAD_ELEMENT) // 512

DRIVES = {
    "plain": Drive(),
    "wide": Drive(block=4096, options=",mdts=2,max_ioqpairs=4"),
    "large": Drive(40, options=",mdts=9,max_ioqpairs=80,msix_qsize=81"),
    "faulty": Drive(errors=(BAD_SECTOR,)),
    "split": Drive(8, namespaces=2),
    "unbound": Drive(8),
}

pytestmark = [pytest.mark.nvme, pytest.mark.cluster]
short = pytest.mark.ci


class Machine(Guest):
    def __init__(self, folder):
        super().__init__(folder, DRIVES)
        installation = self.folder / "installation"
        (installation / "lib/oarlock").mkdir(parents=True)
        (installation / "bin").mkdir()
        self.program = shutil.copy(BUILD / "bin/oarlock", installation / "bin")
        shutil.copy(BUILD / "tests/gpu/liblane_plugin.so", installation / "lib/oarlock/cuda.so")
        for name in list(DRIVES)[:-1]:
            self.bind(name)

    def named(self, names):
        return ",".join(self.addresses.get(name, name) for name in names.split(","))

    def oarlock(self, *words, code=0):
        variables = ["CUDA_VISIBLE_DEVICES=0", f"HOME={self.folder}", f"TMPDIR={self.folder}"]
        return self.run("env", *variables, self.program, *words, code=code)

    def drive(self, names, *words, code=0):
        return self.oarlock("drive", *words, "--drives", self.named(names), code=code)

    def entries(self, names):
        listed = json.loads(self.drive(names, "list", "--json").stdout)
        return [entry["name"] for entry in listed["entries"]]

    def put_numbers(self, names, count):
        np.save(self.folder / "numbers.npy", np.arange(count, dtype="u8"))
        self.drive(names, "put", "numbers.npy")

    def client(self, names, *words, code=0, variables=()):
        words = [CLIENT, self.named(names), "numbers.npy", *words]
        result = self.run("env", *variables, *words, code=code)
        return (result.stdout + result.stderr).splitlines()

    def start_client(self, names, steps):
        self.shell(f"{CLIENT} {self.named(names)} numbers.npy {steps} >client.out 2>&1 &")

    def client_lines(self, count):
        deadline = time.monotonic() + 200
        while len(lines := (self.folder / "client.out").read_text().splitlines()) < count:
            assert time.monotonic() < deadline, lines
            time.sleep(0.05)
        return lines

    def patch(self, name, position, data):
        with self.images[name].open("r+b") as image:
            image.seek(position)
            image.write(data)


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("guest"))
    yield machine
    machine.close()


@pytest.fixture
def guest(booted):
    for name, drive in DRIVES.items():
        booted.patch(name, 0, bytes(drive.mebibytes * MIB))
        booted.throttle(name, 0)
    booted.shell("rm -rf *.npy *.oar *.tsv client.out go*")
    return booted


def on_host(guest, *words):
    subprocess.run([BUILD / "bin/oarlock", *map(str, words), "-q"], cwd=guest.folder, check=True)


def values_in(path):
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    return {vertex: float(value) for vertex, value in rows}


@short
def test_kernels_read_and_write_stripes_over_drives_with_both_sizes_of_block(guest):
    guest.put_numbers("plain,wide", 300_001)
    image = guest.images["wide"].read_bytes()
    assert image[3 * MIB : 4 * MIB] == (guest.folder / "numbers.npy").read_bytes()[MIB : 2 * MIB]

    before = [guest.statistics(name)["rd_operations"] for name in ("plain", "wide")]
    words = "line=16K memory=4M read:0:300001 add read:0:9"
    *steps, summary = guest.client("wide,plain", *words.split())
    assert steps == ["right", "added", "right"]
    assert summary.startswith("peer=true") and summary.endswith(f"written={147 * 16384}")
    for name, count in zip(("plain", "wide"), before, strict=True):
        assert guest.statistics(name)["rd_operations"] > count + 64
    guest.drive("plain,wide", "get", "numbers.npy", "back.npy")
    assert np.array_equal(np.load(guest.folder / "back.npy"), 2 * np.arange(300_001))


@short
def test_a_search_from_the_drive_gives_networkxs_answer(guest):
    graph = networkx.gnm_random_graph(1500, 6000, seed=1)
    networkx.write_edgelist(graph, guest.folder / "edges.tsv", data=False)
    on_host(guest, "graph", "import", "edges.tsv", "g.oar", "--undirected")
    guest.drive("plain", "put", "g.oar")
    # No page of the dataset's own file is read.
    pages = next((guest.folder / "g.oar").glob(f"out_pages.{'?' * 16}.npy"))
    pages.write_bytes(pages.read_bytes()[:4096].ljust(pages.stat().st_size, b"x"))
    flags = ["--source", 0, "--drives", guest.named("plain"), "--gpu-memory", "80K"]
    guest.oarlock("graph", "bfs", "g.oar", *flags, "-o", "levels.tsv")
    lines = (guest.folder / "levels.tsv").read_text().splitlines()
    found = dict(line.split("\t") for line in lines if line[0].isdigit())
    expected = networkx.single_source_shortest_path_length(graph, 0)
    assert {vertex: int(found[str(vertex)]) for vertex in expected} == expected


@short
def test_a_failed_command_names_its_status_and_the_cache_goes_on(guest):
    # The drive is labelled elsewhere, since its check for blankness would meet the bad sector.
    guest.put_numbers("plain", 200_000)
    guest.patch("faulty", 0, guest.images["plain"].read_bytes())
    bad = f"read:{BAD_ELEMENT}:{BAD_ELEMENT + 1}"
    lines = guest.client("faulty", "read:0:90000", bad, "read:110000:200000")
    assert lines[0] == lines[2] == "right"
    assert "numbers.npy on the drives failed with status 0x281 (unrecovered read" in lines[1]
    error = guest.drive("faulty", "get", "numbers.npy", "back.npy", code=1).stderr
    assert "unrecovered read error" in error and not (guest.folder / "back.npy").exists()


@short
@pytest.mark.parametrize(
    ("position", "mark"),
    [(510, b"\x55\xaa"), (13 * MIB + 77, b"x"), (24 * MIB - 512, b"EFI PART")],
    ids=["partitions", "middle", "end"],
)
def test_a_drive_with_anything_else_on_it_is_refused_and_no_drive_is_written(guest, position, mark):
    guest.patch("plain", position, mark)
    before = [guest.images[name].read_bytes() for name in ("wide", "plain")]
    np.save(guest.folder / "a.npy", np.arange(9))
    error = guest.drive("wide,plain", "put", "a.npy", "--force", code=2).stderr
    assert f"{guest.named('plain')} holds data that is not Oarlock's" in error
    assert [guest.images[name].read_bytes() for name in ("wide", "plain")] == before


@short
def test_a_drive_of_version_1_opens_whole(guest):
    guest.patch("split", 0, gzip.decompress(FIXTURE.read_bytes()))
    guest.drive(guest.named("split") + "/1", "get", "squares.npy", "back.npy")
    assert np.array_equal(np.load(guest.folder / "back.npy"), np.arange(100) ** 2)


@short
def test_a_graph_on_a_drive_of_version_1_opens_whole(guest):
    guest.patch("large", 0, gzip.decompress(GRAPH_FIXTURE.read_bytes()))
    guest.drive("large", "get", "graph-v2-text.oar", "back.oar")
    stored = FIXTURE.with_name("graph-v2-text.oar")
    back = {path.name: path.read_bytes() for path in (guest.folder / "back.oar").iterdir()}
    assert back == {path.name: path.read_bytes() for path in stored.iterdir()}
    for command in [["sssp"], ["pagerank", "--weighted", "--iterations", 2]]:
        words = ["graph", command[0], "back.oar", *command[1:], "--output"]
        on_host(guest, *words, "cpu.tsv")
        guest.oarlock(*words, "drive.tsv", "--drives", guest.named("large"), "--gpu-memory", "80K")
        expected, found = (values_in(guest.folder / name) for name in ["cpu.tsv", "drive.tsv"])
        assert len(expected) > 3 and found == pytest.approx(expected)
        guest.shell("rm *.tsv")


@pytest.mark.parametrize("peer", [True, False])
@pytest.mark.parametrize(
    ("names", "settings"),
    [
        ("plain", "line=512 rings=1 slots=2 ids=8 memory=40K"),
        ("plain", "line=8K rings=3 slots=4 ids=2"),
        ("large", "rings=64 slots=4 ids=4 memory=2M count=2000"),
        ("large", "line=1M rings=1 slots=2 ids=2 memory=5M count=40"),
        ("wide", "rings=64 slots=4 ids=2 memory=1M"),
        ("plain,wide,large", "relaunch=1"),
    ],
    ids=["full rings", "two pages", "64 queues", "longest", "few queues", "relaunch"],
)
def test_every_shape_of_queues_wraps_round_and_gives_the_values(guest, names, settings, peer):
    count = 30_000 if "line=512" in settings else 400_000
    guest.put_numbers(names, count)
    steps = [f"read:0:{count}", "add", f"read:0:{count}"]
    variables = [] if peer else ["NO_PEER_DMA=1"]
    *lines, summary = guest.client(names, *settings.split(), *steps, variables=variables)
    assert lines == ["right", "added", "right"] and f"peer={str(peer).lower()}" in summary
    guest.drive(names, "get", "numbers.npy", "back.npy")
    assert np.array_equal(np.load(guest.folder / "back.npy"), 2 * np.arange(count))


def test_lines_beyond_a_drives_limits_are_refused(guest):
    guest.put_numbers("wide", 1000)
    for line in ["line=32K", "line=512"]:
        assert "moves from 4.0 KiB to 16.0 KiB" in guest.client("wide", line, "add", code=1)[0]


def test_a_silent_drive_meets_the_deadline_and_works_again_after_a_reset(guest):
    guest.put_numbers("plain", 600_000)
    steps = "read:0:9 wait:go read:0:600000 wait:go2 read:0:600000"
    guest.start_client("plain", f"deadline_ms=300 rings=1 slots=4 ids=2 {steps}")
    guest.client_lines(1)
    guest.throttle("plain", 1)
    (guest.folder / "go").touch()
    assert "storage answered nothing for 300 ms" in guest.client_lines(3)[2]
    guest.throttle("plain", 0)
    (guest.folder / "go2").touch()
    assert guest.client_lines(6)[4] == "right"


def test_a_process_killed_in_mid_flight_leaves_the_drive_whole_and_free(guest):
    guest.put_numbers("plain", 600_000)
    guest.start_client("plain", "read:0:9 forever")
    guest.client_lines(1)
    assert "is in use" in guest.drive("plain", "list", code=2).stderr
    guest.throttle("plain", 50)
    guest.shell("pkill -9 drive_client; while pgrep -r RSD drive_client; do sleep 0.1; done")
    guest.throttle("plain", 0)
    assert guest.client("plain", "read:0:600000")[0] == "right"


def test_a_put_that_is_killed_leaves_what_was_there(guest):
    guest.put_numbers("plain", 1000)
    np.save(guest.folder / "large.npy", np.ones(2_000_000))
    put = f"drive put large.npy --name numbers.npy --force --drives {guest.named('plain')}"
    guest.throttle("plain", 0, writes_a_second=20)
    guest.shell(f"{guest.program} {put} >client.out 2>&1 &")
    deadline = time.monotonic() + 200
    while guest.images["plain"].read_bytes()[4 * MIB] == 0:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    guest.shell("pkill -9 -x oarlock; while pgrep -r RSD -x oarlock; do sleep 0.1; done")
    guest.throttle("plain", 0)
    assert guest.client("plain", "read:0:1000")[0] == "right"


@pytest.mark.parametrize("directed", [True, False])
def test_every_algorithm_gives_the_cpus_answer_and_the_dataset_comes_back(guest, directed):
    random = np.random.default_rng(2)
    edges = np.column_stack([random.integers(0, 300, (4000, 2)), random.integers(1, 200, 4000)])
    np.savetxt(guest.folder / "edges.tsv", edges, "%d")
    kind = "--directed" if directed else "--undirected"
    on_host(guest, "graph", "import", "edges.tsv", "g.oar", kind)
    guest.drive("large,wide", "put", "g.oar/")
    for words in ["cc", "sssp --source 0", "pagerank --weighted --iterations 2"]:
        command = ["graph", *words.split(), "g.oar", "--force", "-o"]
        on_host(guest, *command, "cpu.tsv")
        guest.oarlock(*command, "gpu.tsv", "--drives", guest.named("wide,large"))
        found, expected = (np.genfromtxt(guest.folder / name) for name in ("gpu.tsv", "cpu.tsv"))
        assert len(found) >= 300
        np.testing.assert_allclose(found, expected, rtol=1e-9)
    guest.drive("large,wide", "get", "g.oar", "back.oar")
    subprocess.run(["diff", "-r", "-x", ".*", "g.oar", "back.oar"], cwd=guest.folder, check=True)

    on_host(guest, "graph", "generate", "grid:4", "other.oar")
    flags = ["--drives", guest.named("wide,large")]
    assert "do not hold" in guest.oarlock("graph", "cc", "other.oar", *flags, code=2).stderr


def test_a_damaged_target_is_an_error_and_so_are_the_ranks_of_a_users_launcher(guest):
    on_host(guest, "graph", "generate", "grid:20", "g.oar")
    guest.drive("plain", "put", "g.oar")
    command = ["graph", "cc", "g.oar", "--drives", guest.named("plain")]
    error = guest.run("mpiexec.mpich", "-n", 2, guest.program, *command, code=None).stderr
    assert "--drives serve one rank" in error

    catalog = json.loads(guest.images["plain"].read_bytes()[MIB:].partition(b"\0")[0])
    files = {file["name"]: file for file in catalog["entries"][0]["files"]}
    guest.patch("plain", files["out_targets"]["position"] + 40, (400).to_bytes(4, "little"))
    assert "is damaged: it holds the value 400" in guest.oarlock(*command, code=2).stderr


def test_closing_makes_writes_durable_and_a_flush_resets_nothing(guest):
    guest.put_numbers("plain", 1000)
    flushes = guest.traced("flush_ns")
    guest.client("plain", "add_unflushed")
    assert guest.traced("flush_ns") > flushes

    def starts_for(*steps):
        before = guest.traced("mmio_start_success")
        guest.client("plain", "factor=2", *steps)
        return guest.traced("mmio_start_success") - before

    assert starts_for("add", "add", "add") == starts_for("read:0:9") > 0


def test_entries_are_replaced_and_removed_only_on_request_and_their_room_is_used_again(guest):
    for name, value in [("a.npy", 1), ("b.npy", 2), ("c.npy", 3)]:
        np.save(guest.folder / name, np.full(1_100_000, value))
    (guest.folder / "b.npy").chmod(0o600)
    guest.drive("plain", "put", "a.npy")
    assert "already hold" in guest.drive("plain", "put", "b.npy", "--name", "a.npy", code=2).stderr
    guest.drive("plain", "put", "b.npy")
    assert "no room" in guest.drive("plain", "put", "c.npy", code=2).stderr
    guest.drive("plain", "remove", "a.npy")
    guest.drive("plain", "put", "c.npy")
    assert guest.entries("plain") == ["b.npy", "c.npy"]
    assert "already exists" in guest.drive("plain", "get", "b.npy", "a.npy", code=2).stderr
    guest.drive("plain", "get", "b.npy", "back.npy")
    assert set(np.load(guest.folder / "back.npy")) == {2}
    assert (guest.folder / "back.npy").stat().st_mode & 0o077 == 0


def test_one_whole_copy_of_the_catalog_is_enough_and_none_is_an_error(guest):
    guest.put_numbers("plain", 1000)
    guest.patch("plain", MIB + 150, b"?")
    assert guest.entries("plain") == ["numbers.npy"]
    guest.patch("plain", 2 * MIB + 150, b"?")
    assert "is damaged" in guest.drive("plain", "put", "numbers.npy", code=2).stderr


def test_a_file_system_made_over_our_drive_is_noticed(guest):
    guest.put_numbers("plain", 1000)
    guest.patch("plain", 1080, b"\x53\xef")
    assert "not Oarlock's" in guest.drive("plain", "put", "numbers.npy", code=2).stderr


def test_drives_that_are_not_one_set_or_not_set_up_are_refused_with_the_remedy(guest):
    guest.put_numbers("plain,wide", 1000)
    split = guest.named("split")
    for names, cause in [
        ("plain", "belongs to a set of 2"),
        ("plain,large", "is blank, and not one of the others' set"),
        ("plain,plain", "named twice"),
        ("unbound", f"driverctl set-override {guest.named('unbound')} vfio-pci"),
        ("00:1f.2", "no NVMe controller"),
        ("/dev/nvme0n1", "not a drive's PCI address"),
        ("split", f"name one, as in {split}/1"),
        (f"{split}/3", "has no namespace 3"),
    ]:
        assert cause in guest.drive(names, "put", "numbers.npy", "--force", code=2).stderr
    assert "holds nothing" in guest.drive("large", "list", code=2).stderr
    guest.drive(f"{split}/2", "put", "numbers.npy")
    assert not any(guest.images["split"].read_bytes())
    assert guest.client(f"{split}/2", "read:0:1000")[0] == "right"


def test_a_user_is_told_of_the_rights_and_the_locked_memory_that_are_missing(guest):
    guest.put_numbers("plain", 1000)
    nvme = json.loads(guest.oarlock("doctor", "--json").stdout)["nvme"]
    assert nvme["usable"] and f"not bound: {guest.named('unbound')}" in nvme["detail"]

    # The program is open before the rights go, since its folder is for this host's user alone.
    user = f"exec 9<{guest.program}; setpriv --reuid 9 --regid 9 --clear-groups /proc/self/fd/9"
    listing = f"{user} drive list --drives {guest.named('plain')}"
    assert "chown USER /dev/vfio/" in guest.shell(listing, code=2).stderr
    guest.shell("chmod 666 /dev/vfio/*")
    assert "raise memlock" in guest.shell(f"ulimit -l 64; {listing}", code=2).stderr
    assert "raise memlock" in guest.shell(f"ulimit -l 64; {user} doctor").stdout
    assert "numbers.npy" in guest.shell(f"ulimit -l 65536; {listing}").stdout
