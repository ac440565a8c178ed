"""`check` and `report`: start-up, growth, and a large cluster."""

import compileall
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean, median

from benchmarks import fleet
from benchmarks.measure import create_all, row, timed
from webhook.sandbox.control_plane import ControlPlane

PROGRAM = Path(sys.executable).with_name("gpu-preflight")


def _seconds(*command: object) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=False)
    return time.perf_counter() - began


def start_up() -> None:
    compileall.compile_dir("webhook", quiet=1)  # as an installation does
    manifest, saved = "examples/1-too-many-gpus.yaml", "examples/cluster.yaml"
    pairs = [
        (
            _seconds(PROGRAM, "check", manifest, "--cluster", saved),
            _seconds(sys.executable, "-c", "pass"),
        )
        for _ in range(30)
    ]
    ours, bare = (median(times) * 1000 for times in zip(*pairs, strict=True))
    figures = f"{ours:.0f} ms against {bare:.0f} ms"
    row(
        "`check` of one file, against `python -c pass` (10x)",
        figures,
        f"{ours / bare:.1f}x",
        ours <= 10 * bare,
    )


def growth(folder: Path, nodes: int) -> None:
    def saved(count: int) -> Path:
        path = folder / f"nodes-{count}.json"
        with path.open("w") as file:
            file.write('{"apiVersion": "v1", "kind": "List", "items": [')
            file.writelines("," * bool(i) + json.dumps(fleet.node(i)) for i in range(count))
            file.write("]}")
        return path

    def manifests(count: int) -> Path:
        path = folder / f"manifests-{count}.yaml"
        reviews = fleet.reviews(fleet.MIX, nodes, count)
        objects = (
            json.loads(r.replace(fleet.SERIAL, str(i)))["request"]["object"]
            for i, r in enumerate(reviews)
        )
        path.write_text("\n---\n".join(map(json.dumps, objects)))
        return path

    def compare(what: str, small: tuple[Path, Path], large: tuple[Path, Path]) -> None:
        def mean_of(count: int, manifest: Path, cluster: Path) -> tuple[float, ...]:
            runs = [
                timed([PROGRAM, "check", manifest, "--cluster", cluster], (0, 1))
                for _ in range(count)
            ]
            return tuple(map(mean, zip(*runs, strict=True)))

        # One short run can fall into a moment when the machine is fast, and a long one can't.
        turns = [(*mean_of(6, *small), *mean_of(1, *large)) for _ in range(3)]
        t1, m1, t2, m2 = map(mean, zip(*turns, strict=True))
        figures = f"{t1:.1f} s to {t2:.1f} s, {m1:.0f} MiB to {m2:.0f} MiB"
        row(
            f"Ten times the {what} (10x)",
            figures,
            f"{t2 / t1:.1f}x, {m2 / m1:.1f}x",
            max(t2 / t1, m2 / m1) <= 10,
        )

    few, usual = manifests(10), saved(nodes)
    compare(f"nodes, from {nodes:,}", (few, usual), (few, saved(nodes * 10)))
    compare("manifests, from 1,000", (manifests(1000), usual), (manifests(10_000), usual))


def report(plane: ControlPlane, nodes: int) -> None:
    pods, pending = nodes * 10, nodes // 5

    def make(i: int) -> fleet.Json:
        model, gpus, _, _ = fleet.MODELS[i % len(fleet.MODELS)]
        # One pod holds each node's GPUs; the last ones wait, some of them for too many.
        waits, holds = i >= pods - pending, i < nodes
        limits = {fleet.GPU: str(gpus + (waits and i % 4 == 0))} if waits or holds else {}
        made = fleet.pod(f"pod-{i}", limits, {fleet.PRODUCT: model}, f"{1000 + i % 997}Mi")
        return (
            made
            if waits
            else made | {"spec": made["spec"] | {"nodeName": fleet.node_name(i % nodes)}}
        )

    create_all(plane, "/api/v1/namespaces/default/pods", make, pods)
    kubectl = [plane.tools / "kubectl", *plane.kubectl_flags]
    theirs, _ = timed([*kubectl, "get", "nodes,pods", "-A", "-o", "json"])
    fetched = sum(
        timed([*kubectl, "get", "--raw", f"/api/v1/{what}"])[0] for what in ("nodes", "pods")
    )
    ours, memory = timed([PROGRAM, "report", "-A", "--kubeconfig", plane.kubeconfig], (1,))
    measure = f"`report -A`, {pods:,} pods, against `kubectl get nodes,pods -A -o json` (1.5x)"
    row(
        measure,
        f"{ours:.1f} s against {theirs:.1f} s",
        f"{ours / theirs:.2f}x",
        ours <= 1.5 * theirs,
    )
    row(
        "The same against `kubectl get --raw`, which decodes nothing",
        f"{ours:.1f} s against {fetched:.1f} s",
        f"{ours / fetched:.1f}x",
    )
    row("Its peak memory (400 MiB)", f"{memory:.0f} MiB", "", memory < 400)
