"""Long links: their losses, pauses and failures, and plans over the optical layer."""

import itertools
import json
import random
from pathlib import Path

import networkx
import pytest

SITES = Path(__file__).parents[2] / "examples/fabrics/sites.yaml"
PACKET_BITS = 8 * (4096 + 82)


def across(oarlock, size, source=0, target=1):
    lines = [f"Nodes {max(source, target) + 1}", f"{source}->{target} size {size}"]
    (oarlock.folder / "one.cm").write_text("\n".join(lines))
    return ["--traffic", "one.cm"]


def simulate(oarlock, *words):
    return oarlock.json("fabric", "simulate", *words)


@pytest.mark.parametrize(
    ("fibre", "microseconds"), [("standard", 5050), ("G.654.E", 5030), ("hollow-core", 3450)]
)
def test_a_fibres_latency_follows_from_its_length_and_type(oarlock, fibre, microseconds):
    fabric = f"wide-area:length=1000km,fibre={fibre},latency=0"
    seconds = simulate(oarlock, fabric, *across(oarlock, 1))["completion_seconds"]
    assert seconds == pytest.approx(microseconds * 1e-6, abs=1e-8)


def test_100_km_at_400_gbps_need_50_mb_of_headroom(oarlock):
    longest = oarlock.json("fabric", "check", "wide-area:length=100km")["headroom"][0]
    assert longest["bytes"] == pytest.approx(50.5e6 + 905 * 64 + 2 * 4178, abs=10)


@pytest.mark.parametrize("loss", [1e-4, 1e-3, 1e-2])
def test_go_back_n_follows_its_formula(oarlock, loss):
    fabric = f"wide-area:length=100km,rate=100Gbps,latency=0,error-rate={loss}"
    run = simulate(oarlock, fabric, *across(oarlock, 10**11), "--until", "1s")
    in_flight, kept = 100e9 * 1.01e-3 / PACKET_BITS, 1 - loss
    efficiency = run["byte_ledger"]["delivered"] / 4096 * PACKET_BITS / 100e9
    assert efficiency == pytest.approx(kept / (kept + in_flight * loss), rel=0.1)


@pytest.mark.parametrize("loss", [1e-3, 0.3])
def test_selective_repeat_loses_only_what_is_lost(oarlock, loss):
    fabric = f"wide-area:length=100km,rate=100Gbps,error-rate={loss}"
    run = simulate(oarlock, fabric, *across(oarlock, 4096 * 10**6), "--retransmit", "selective")
    efficiency = 10**6 * PACKET_BITS / 100e9 / run["completion_seconds"]
    assert efficiency == pytest.approx(1 - loss, rel=0.1)
    assert run["retransmissions"] == run["link_losses"]


def test_tcp_on_a_lossy_link_gets_renos_rate(oarlock):
    fabric = "wide-area:length=100km,rate=100Gbps,error-rate=1e-3"
    run = simulate(oarlock, fabric, "--tcp", across(oarlock, 10**9)[1])
    window = run["goodput_bits_per_second"] * 1.014e-3 / (8 * 4096)
    # AIMD's mean window, with Cubic's two increases for a short round trip: 0.53, and then 1.
    least, most = ((step * 1.7 / 0.6 / 1e-3) ** 0.5 for step in (0.53, 1))
    assert least < window < most


def test_a_link_lists_error_rate_is_used_and_a_hopeless_link_ends_the_run(oarlock):
    for rate, verdict in [(0.01, "completed"), (1, "retries-exceeded")]:
        links = f"3 1 2\n2\n0 2 100Gbps 1us {rate}\n1 2 100Gbps 1us 0\n"
        (oarlock.folder / "links.txt").write_text(links)
        run = simulate(oarlock, "links.txt", *across(oarlock, 4096000))
        assert run["verdict"] == verdict
        assert run["link_losses"] / run["packets"] == pytest.approx(rate, rel=0.5)


def test_timed_pauses_keep_a_long_link_busy_with_one_round_trip_of_buffer(oarlock):
    (oarlock.folder / "slow.yaml").write_text(
        "hosts: a,b\nswitches: near,far\nrate: 100Gbps\nlinks:\n"
        "  - {from: a, to: near}\n  - {from: near, to: far, length: 100km}\n"
        "  - {from: far, to: b, rate: 50Gbps}\n"
    )
    words = ["slow.yaml", *across(oarlock, 4096 * 10**5), "--congestion", "none", "--buffer", "14M"]
    plain, timed = simulate(oarlock, *words, "--compare", "timed-pauses=off,10us")["runs"]
    assert plain["drops"] == timed["drops"] == 0
    ideal = 10**5 * PACKET_BITS / 50e9 + 505e-6
    assert timed["completion_seconds"] == pytest.approx(ideal, rel=0.01)
    assert plain["completion_seconds"] > 1.15 * ideal
    stormy = simulate(oarlock, *words, "--timed-pauses", "10us", "--storm", "b@3ms+9ms")
    assert stormy["drops"] == 0
    assert stormy["completion_seconds"] == pytest.approx(ideal + 9e-3, rel=0.01)
    stuck = simulate(oarlock, *words, "--timed-pauses", "10us", "--storm", "b@3ms")
    assert stuck["verdict"] == "pause-storm"


@pytest.mark.parametrize("size", [100_000, 5_000_000, 50_000_000])
@pytest.mark.parametrize(("storm", "verdict"), [("", "pause-storm"), ("+9000s", "completed")])
def test_timed_pauses_rest_while_a_buffer_is_stuck(oarlock, size, storm, verdict):
    words = ["wide-area:length=100km,rate=100Gbps", *across(oarlock, size), "--timed-pauses=10us"]
    run = simulate(oarlock, *words, "--storm", f"host1@0{storm}")
    assert (run["verdict"], run["drops"]) == (verdict, 0) and run["pauses"] < 1000


@pytest.mark.parametrize("routing", ["ecmp", "spray", "planned", "adaptive"])
def test_flows_get_round_a_switch_that_fails(oarlock, routing):
    words = ["fat-tree:k=4", "--traffic", "permutation:10MB", "--routing", routing]
    run = simulate(oarlock, *words, "--fail-at", "spine0@50us", "--fail-at", "core3@1.5ms")
    assert run["verdict"] == "completed" and run["link_losses"] > 0
    assert run["completion_seconds"] > 1e-3
    cut = simulate(oarlock, *words, "--fail-at", "host3--leaf1@50us")
    assert (cut["verdict"], cut["flows_completed"]) == ("cut-off", 14)
    assert "host3" in cut["explanation"]


def test_plans_differ_by_objective_and_their_backup_survives_the_shared_risk(oarlock):
    words = [SITES, *across(oarlock, 10**9, 0, 4)]
    quick = oarlock.json("fabric", "route", *words, "-o", "plan.json")["optical"]
    [route] = quick["routes"]
    assert (route["path"]["sites"][1], route["backup"]["sites"][1]) == ("river", "hill")
    assert route["path"]["bypassed"] == ["river"]
    assert route["path"]["latency_seconds"] == pytest.approx(3.45e-3)
    # Two lightpaths of two ports, and an amplifier for each 80 km begun; opaque, twice the ports.
    assert quick["watts"] == 4 * 100 + (14 + 16) * 50 == quick["watts_without_bypass"] - 400
    frugal = oarlock.json("fabric", "route", *words, "--objective", "power")["optical"]
    assert frugal["routes"][0]["path"]["sites"][1] == "valley"
    assert frugal["watts"] == 4 * 100 + (10 + 16) * 50

    [written] = json.loads((oarlock.folder / "plan.json").read_text())["routes"]
    assert written["backup"]["path"][-4:] == ["west", "hill", "east", "east-host0"]
    run = simulate(oarlock, *words, "--routes", "plan.json", "--fail-at", "bridge@10ms")
    assert run["verdict"] == "completed" and run["link_losses"] > 0
    down = oarlock.json("fabric", "predict", *words, "--routes", "plan.json", "--fail", "bridge")
    assert down["completion_seconds"] == pytest.approx(0.02 + 1200 * 5.03e-6, rel=1e-3)


def test_light_is_received_again_within_its_reach_and_wavelengths_are_counted(oarlock):
    text = SITES.read_text().replace("1500km", "900km").replace("km, f", "km, wavelengths: 2, f")
    (oarlock.folder / "near.yaml").write_text(text)
    words = ["fabric", "route", "near.yaml", *across(oarlock, 10**9, 0, 4)]
    plan = oarlock.json(*words, "--within", "10ms")["optical"]
    assert plan["routes"][0]["path"]["latency_seconds"] == pytest.approx(3.45e-3 + 20e-6)
    assert [path["wavelengths"] for path in plan["lightpaths"]] == [2] * 4
    assert "too few wavelengths" in oarlock.run(*words, "--within", "5ms", code=2).stderr


@pytest.mark.parametrize("seed", range(12))
def test_the_path_is_the_quickest_of_those_that_have_a_backup(oarlock, seed):
    draw = random.Random(seed)
    graph = networkx.connected_watts_strogatz_graph(6, 2, 0.3, seed=seed)
    graph.add_edge(*draw.sample(range(6), 2))
    links = []
    for one, other, data in graph.edges(data=True):
        data.update(km=draw.randrange(50, 300), risk=f"duct{draw.randrange(9)}")
        ends = {"from": f"s{one}", "to": f"s{other}"}
        links.append({**ends, "length": f"{data['km']}km", "risks": data["risk"]})
    sites = {f"s{at}": 1 for at in range(6)}
    fabric = {"rate": "400Gbps", "sites": sites, "links": links}
    (oarlock.folder / "mesh.yaml").write_text(json.dumps(fabric))

    def along(path, key):
        return [graph.edges[hop][key] for hop in itertools.pairwise(path)]

    def are_apart(path, other):
        return not set(along(path, "risk")) & set(along(other, "risk"))

    plan = oarlock.json("fabric", "route", "mesh.yaml", "--traffic", "alltoall:1GB")["optical"]
    assert len(plan["routes"]) == 30
    for route in plan["routes"]:
        path = [int(name[1:]) for name in route["path"]["sites"]]
        paths = list(networkx.all_simple_paths(graph, path[0], path[-1]))
        safe = [one for one in paths if any(are_apart(one, other) for other in paths)]
        assert sum(along(path, "km")) == min(sum(along(one, "km")) for one in safe or paths)
        assert (route["backup"] is not None) == bool(safe)
        if safe:
            assert are_apart(path, [int(name[1:]) for name in route["backup"]["sites"]])


@pytest.mark.parametrize(
    ("fabric", "message"),
    [
        ("wide-area:length=100", "not a length"),
        ("wide-area:length=1km,fibre=copper", "not standard, G.654.E or hollow-core"),
        ("wide-area:length=1km,error-rate=2", "not a share"),
        ("wide-area:sites=3", "a length such as"),
    ],
)
def test_impossible_fibres_are_refused(oarlock, fabric, message):
    assert message in oarlock.run("fabric", "show", fabric, code=2).stderr
