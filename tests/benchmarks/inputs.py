"""Synthetic inputs and scenarios for the benchmarks. They time the product, and judge no method."""

import multiprocessing
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

SCENARIOS = {
    "table": """
extends: afdl-relay
groups: {sat: {platform: large}}
data:
  source: table
  file: table.parquet
  label: fault
  client: satellite
  split: random
  validation_fraction: 0
  reference_fraction: 0
  rows_per_client: null
  faults_per_client: null
method: fedavg
training: {rounds: 10}
""",
    "passes": """
start: 2027-01-01T00:00:00Z
duration_h: 24
groups:
  sat:
    role: client
    walker:
      {pattern: delta, planes: 72, per_plane: 22, phasing: 1, altitude_km: 550, inclination_deg: 53}
  ground: {role: router, stations: {file: stations.csv}}
links:
  access: {between: [ground, sat], rate_mbps: 100, min_elevation_deg: 25}
""",
    "tiny": """
extends: afdl-relay
duration_h: 2400
platforms: {small: {hidden: [16]}, large: {hidden: [16]}, relay: {hidden: [16]}}
data: {rows_per_client: 200}
method: fedavg
""",
    "grid": """
extends: tiny.yaml
duration_h: 48
groups:
  sat: {walker: {pattern: delta, planes: 72, per_plane: 22, altitude_km: 550, inclination_deg: 53}}
  relay: {orbits: null, stations: [{name: Darmstadt, latitude_deg: 49.9, longitude_deg: 8.6}]}
links:
  access: {rate_mbps: 10, min_elevation_deg: 25}
  crosslink: {between: [sat, sat], topology: grid, rate_mbps: 10}
routing: earliest_arrival
training: {rounds: 100, clients_per_round: 50}
""",
    "images": """
network: ideal
platforms: {camera: {file: digits.py}}
groups:
  sat: {role: client, platform: camera, count: 20}
  relay: {role: relay, platform: camera, count: 1}
data:
  source: arrays
  file: images.npz
  test_fraction: 0.2
  validation_fraction: 0
  reference_fraction: 0
method: fedavg
training:
  rounds: 40
  clients_per_round: 20
  epochs: 1
  batch_size: 10
  optimizer: sgd
  learning_rate: 0.05
""",
    "wide": """
network: ideal
platforms: {bus: {hidden: [256, 128]}}
groups:
  sat: {role: client, platform: bus, count: 6}
  relay: {role: relay, platform: bus, count: 1}
data:
  source: table
  file: wide.parquet
  label: fault
  ignore: [satellite]
  split: random
  faults_per_client: 2
method: fedavg
training: {rounds: 30}
""",
    "shell": """
extends: passes.yaml
duration_h: 48
platforms: {small: {hidden: [32], compute_gflops: 1}}
groups:
  sat: {platform: small}
  ground: {role: relay, platform: small, stations: {file: gateways.csv}}
links: {access: {rate_mbps: 10, terminals: {ground: 8}}}
data: {source: adcs, rows_per_client: 300, faults_per_client: 2}
method: fedavg
training: {rounds: 20, epochs: 4, learning_rate: 0.02}
""",
    "mesh": """
extends: shell.yaml
links: {crosslink: {between: [sat, sat], topology: grid, rate_mbps: 100}}
""",
    "ten-thousand": """
extends: shell.yaml
groups: {sat: {walker: {planes: 100, per_plane: 100}}}
training: {clients_per_round: 1000}
""",
    "flight": """
extends: live-mission
data: {rows_per_client: 1000}
""",
    "programs": """
extends: mesh.yaml
method: gossip
training: {rounds: 5}
""",
    "corrupted": """
extends: tiny.yaml
training: {aggregation: trimmed_mean}
corruption:
  attack: {kind: sign_flip, fraction: 0.1}
  upsets: {kind: bit_flips, bit_error_rate: 0.0001}
  mistakes: {kind: labels, fraction: 0.2}
""",
    "history": """
extends: tiny.yaml
data: {history: 64}
training: {rounds: 2}
""",
    "spectra": """
network: ideal
platforms: {rig: {hidden: [16]}}
groups:
  sat: {role: client, platform: rig, count: 3}
  relay: {role: relay, platform: rig, count: 1}
data: {source: recordings, file: recordings.csv, window: 1024, features: spectrum}
method: fedavg
training: {rounds: 2}
""",
    "search": """
extends: tiny.yaml
groups: {sat: {walker: {planes: 2, per_plane: 3}}}
training: {rounds: 3, clients_per_round: 4}
study:
  target: {server_accuracy: 0.01, within_h: 12}
  find: {smallest: links.access.rate_mbps, between: [0.00001, 0.1], scan: 3, tolerance: 0.5}
""",
    "study": """
extends: tiny.yaml
groups: {sat: {walker: {planes: 2, per_plane: 3}}}
training: {rounds: 3, clients_per_round: 4}
study: {seeds: 50, vary: {method: [fedavg, fedprox], links.access.rate_mbps: [0.01, 1]}}
""",
}


def write_scenarios(folder):
    for name, text in SCENARIOS.items():
        (folder / f"{name}.yaml").write_text(text)
    random = np.random.default_rng(0)
    places = {
        "latitude_deg": random.uniform(-35, 55, 100),
        "longitude_deg": np.arange(100) * 3.6 - 180,
    }
    names = [f"station-{number}" for number in range(100)]
    stations = pd.DataFrame({"name": names, **places})
    stations.to_csv(folder / "stations.csv", index=False)
    stations[::3].to_csv(folder / "gateways.csv", index=False)
    shutil.copy(Path(__file__).with_name("digits.py"), folder)


def has_bfloat16():
    processor = Path("/proc/cpuinfo")
    return processor.exists() and "bf16" in processor.read_text()


def images(name):
    """10,000 grey images: ten patterns of blocks under heavy noise."""
    random = np.random.default_rng(2)
    y = random.integers(0, 10, 10_000)
    patterns = random.integers(0, 64, (10, 7, 7), np.uint8).repeat(4, 1).repeat(4, 2)
    np.savez(name, x=patterns[y] + random.integers(0, 192, (len(y), 28, 28), np.uint8), y=y)
    return Path(name).resolve()


def recordings(samples):
    """Twelve tones under noise, and their manifest: four classes in three conditions."""
    random, lines = np.random.default_rng(3), ["file,label,condition,sample_rate_hz"]
    for number in range(12):
        tone = np.sin(np.arange(samples) * (1 + number) / 10)
        np.save(f"tone-{number}.npy", tone + random.normal(0, 0.3, samples))
        lines.append(f"tone-{number}.npy,class-{number // 3},speed-{number % 3},48000")
    Path("recordings.csv").write_text("\n".join(lines))


def table(name, rows_per_client=18_000, channels=33, classes=21):
    """Written in a process of its own, since a child's peak memory starts from its parent's."""
    path = Path(name).resolve()
    size = rows_per_client, channels, classes
    writer = multiprocessing.Process(target=_write_table, args=(path, *size))
    writer.start()
    writer.join()
    return path


def _write_table(path, rows_per_client, channels, classes):
    """32 clients, and overlapping Gaussian classes."""
    random = np.random.default_rng(1)
    count = 32 * rows_per_client
    label = random.integers(0, classes, count)
    x = random.standard_normal((channels, count), np.float32)
    x += 0.7 * random.standard_normal((channels, classes), np.float32)[:, label]
    columns = {f"channel_{number}": values for number, values in enumerate(x)}
    columns["fault"] = pa.array(["normal", *(f"mode_{n}" for n in range(20))]).take(label)
    columns["satellite"] = pa.array(f"sat-{n}" for n in range(32)).take(np.arange(count) % 32)
    if path.suffix == ".csv":
        pyarrow.csv.write_csv(pa.table(columns), path)
    else:
        pa.table(columns).to_pandas().to_parquet(path)
