"""The source `arrays`: rows keep their shape and their bytes, however they were saved."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

import constellation_sim as sim
from constellation_sim.fleet.corruption.rows import WrongRows
from constellation_sim.fleet.corruption.settings import Corruption
from constellation_sim.fleet.corruption.targets import Corrupted
from learning.data.dataset import Holder
from learning.data.load import load_dataset
from learning.data.settings import AdcsSettings, ArraysSettings
from learning.data.sources.arrays import images
from learning.inputs.errors import InputError

HOLDERS = [Holder(f"sat-{i}", "eo", group=("low", "high")[i % 2]) for i in range(4)]
NAMES = np.array(["forest", "river", "town"])


def pictures(count=120, seed=0):
    """Synthetic, with the colour planes last. Class k is bright in plane k."""
    y = np.arange(count) % 3
    x = np.random.default_rng(seed).integers(0, 100, (count, 5, 7, 3), np.uint8)
    x[np.arange(count), :, :, y] += 150
    return x, y


def save_images(folder, x, y):
    for row, (pixels, label) in enumerate(zip(x, y, strict=True)):
        (folder / NAMES[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / NAMES[label] / f"{row}.png")
    return folder


def load(file, **keys):
    return load_dataset(ArraysSettings(source="arrays", file=file, **keys), HOLDERS, 0)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    file = tmp_path_factory.mktemp("arrays") / "rows.npz"

    def save(**arrays):
        np.savez(file, **arrays)
        return file

    return save


def parts(dataset):
    own = [rows for client in dataset.clients for rows in (client.train, client.validation)]
    return [*own, dataset.platforms["eo"].reference, dataset.platforms["eo"].test]


def contents(dataset):
    return [
        [(x.tobytes(), dataset.classes[y]) for x, y in zip(rows.x, rows.y, strict=True)]
        for rows in parts(dataset)
    ]


def test_every_image_arrives_once_with_its_bytes_and_its_class(saved):
    x, y = pictures()
    dataset = load(saved(x=x, y=NAMES[y]))
    assert {(rows.x.dtype.name, rows.x.shape[1:]) for rows in parts(dataset)} == {
        ("uint8", (3, 5, 7))
    }
    assert (dataset.platforms["eo"].shape, dataset.normal) == ((3, 5, 7), None)
    given = [(row.transpose(2, 0, 1).tobytes(), NAMES[k]) for row, k in zip(x, y, strict=True)]
    assert sorted(row for part in contents(dataset) for row in part) == sorted(given)
    assert "fault" not in " ".join(dataset.notes)


def test_all_ways_to_save_them_give_one_data_set(saved, tmp_path):
    x, y = pictures()
    expected = contents(load(saved(x=x, y=NAMES[y])))
    for arrays in [
        {"X": x, "Y": NAMES[y].astype("S")},
        {"x": x.transpose(0, 3, 1, 2), "y": y[:, None], "classes": NAMES},
        {"x": np.asfortranarray(x), "y": np.eye(3)[y], "classes": NAMES},
        {"x": x, "y": y.astype(float), "classes": NAMES, "other": np.array([{}])},
    ]:
        assert contents(load(saved(**arrays))) == expected
    save_images(tmp_path, x, y)
    (tmp_path / "forest" / "._0.png").write_text("what macOS leaves")
    (tmp_path / "README.txt").write_text("no image")
    assert list(map(sorted, contents(load(tmp_path)))) == list(map(sorted, expected))


def test_the_datas_own_test_rows_are_the_test_rows(saved, tmp_path):
    x, y = pictures()
    save_images(tmp_path / "train", x[:99], y[:99])
    save_images(tmp_path / "test", x[99:], y[99:])
    for file in (tmp_path, saved(x_train=x[:99], y_train=y[:99], x_test=x[99:], y_test=y[99:])):
        test = load(file).platforms["eo"].test.x.transpose(0, 2, 3, 1)
        assert sorted(map(bytes, test.copy())) == sorted(map(bytes, x[99:]))


@pytest.mark.parametrize(
    "names",
    [
        "x y x_val y_val x_test y_test",
        "train_images train_labels val_images val_labels test_images test_labels",
        "trainX trainY validX validY testX testY",
    ],
)
def test_no_part_of_an_archive_is_lost_whatever_it_is_called(saved, names):
    x, y = pictures()
    arrays = [each[own] for own in (slice(60), slice(60, 99), slice(99, 120)) for each in (x, y)]
    dataset = load(saved(**dict(zip(names.split(), arrays, strict=True)), class_names=NAMES))
    *learnt, test = parts(dataset)
    assert (sum(map(len, learnt)), len(test), dataset.classes) == (99, 21, tuple(NAMES))


def read_folder(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2)).save(folder / name)
    _, labels, test = images.read_labelled(folder)
    return sorted(zip(labels.tolist(), [0] * len(names) if test is None else test, strict=True))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("training/{}/1.png", "Testing/{}/1.jfif"),
        ("seg_train/seg_train/{}/1.png", "seg_test/seg_test/{}/1.png"),
        ("{}/train/1.png", "{}/test/1.png"),
        ("train/{}/1.png", "test/{}/1.png"),
    ],
)
def test_a_folder_of_a_part_is_never_taken_for_a_class(tmp_path, first, second):
    names = [place.format(name) for place in (first, second) for name in ("bus", "train")]
    assert read_folder(tmp_path, *names) == [("bus", 0), ("bus", 1), ("train", 0), ("train", 1)]


@pytest.mark.parametrize("classes", [("train", "valve"), ("drop_test", "load_test")])
def test_a_class_may_be_named_like_a_part(tmp_path, classes):
    found = read_folder(tmp_path, *(f"{name}/1.png" for name in classes))
    assert found == [(name, 0) for name in classes]


@pytest.mark.parametrize(
    ("odd", "words"), [("test/1.png", "have no class"), ("pred/a/1.png", "pred: holds images")]
)
def test_an_image_without_a_class_or_a_part_is_refused(tmp_path, odd, words):
    with pytest.raises(InputError, match=words):
        read_folder(tmp_path, "train/a/1.png", "test/b/1.png", odd)


@pytest.mark.parametrize("other", ["eval", "test1"])
def test_a_part_of_an_unknown_name_does_not_turn_the_parts_into_classes(tmp_path, other):
    names = [f"{part}/{name}/1.png" for part in ("train", other) for name in ("cat", "dog")]
    with pytest.raises(InputError, match=f"{other}: holds images that are neither"):
        read_folder(tmp_path, *names)


def test_a_photo_is_turned_upright_and_a_preview_is_passed_over(tmp_path):
    [x], _ = pictures(1)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # The picture is shown a quarter turn clockwise.
    Image.fromarray(np.rot90(x)).save(tmp_path / "a.png", exif=exif)
    Image.fromarray(x).save(tmp_path / "b.tif", append_images=[Image.new("RGB", (2, 2))])
    read = images.read_images(images.image_files(tmp_path))
    assert np.array_equal(read.transpose(0, 2, 3, 1), [x, x])


def test_a_stack_of_bands_or_a_gap_in_an_image_is_refused(tmp_path):
    band, file = Image.new("F", (2, 2), np.nan), tmp_path / "a.tif"
    for more, words in (([band], "several pages"), ([], "NaN")):
        band.save(file, append_images=more)
        with pytest.raises(InputError, match=words):
            images.read_images([file])


def test_a_copy_stays_on_its_originals_side(saved):
    x, y = pictures()
    *learnt, test = contents(load(saved(x=np.concatenate([x, x]), y=np.tile(y, 2))))
    assert not set(test) & {row for part in learnt for row in part}


@pytest.mark.parametrize(
    ("row", "axis", "shape"),
    [
        ((6,), None, ()),
        ((8, 8), None, (1, 8, 8)),
        ((2, 30), None, (2, 30)),
        ((30, 2), None, (2, 30)),
        ((8, 6), "last", (6, 8)),
        ((16, 16, 13), None, (13, 16, 16)),
    ],
)
def test_the_channels_axis_is_found(saved, row, axis, shape):
    x = np.random.default_rng(0).random((60, *row))
    assert load(saved(x=x, y=np.arange(60) % 2), channel_axis=axis).platforms["eo"].shape == shape


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.sampled_from([np.uint8, np.int16, np.float32]))
def test_each_plane_is_scaled_as_one_by_the_training_rows(saved, seed, dtype):
    x, y = pictures(seed=seed)
    file = saved(x=(x // [1, 2, 5]).astype(dtype), y=y)

    def planes(scaling):
        dataset = load(file, scaling=scaling)
        rows = np.concatenate([client.train.x for client in dataset.clients])
        if dtype == np.uint8:
            rows = dataset.platforms["eo"].scaler.apply(rows.reshape(len(rows), -1))
        return rows.reshape(len(rows), 3, -1).swapaxes(0, 1).reshape(3, -1).astype(float)

    raw = planes("none")
    centred = raw - raw.mean(1, keepdims=True)
    assert np.allclose(planes("standard"), centred / raw.std(1, keepdims=True), atol=1e-5)
    spanned = (raw - raw.min(1, keepdims=True)) / np.ptp(raw, 1, keepdims=True)
    assert np.allclose(planes("range"), raw / 255 if dtype == np.uint8 else spanned, atol=1e-6)


def test_groups_hold_their_own_classes(saved):
    x, y = pictures()
    dataset = load(saved(x=x, y=y), classes_by_group={"low": [0], "high": [1, 2]})
    assert [set(client.train.y) for client in dataset.clients] == [{0}, {1, 2}] * 2
    assert set(dataset.platforms["eo"].test.y) == {0, 1, 2}


def test_scaling_and_groups_serve_other_sources_too():
    fault = load_dataset(AdcsSettings(source="adcs", rows_per_client=200), HOLDERS, 0).classes[1]
    keys = {"rows_per_client": 200, "scaling": "range", "classes_by_group": {"low": [fault]}}
    dataset = load_dataset(AdcsSettings(source="adcs", **keys), HOLDERS, 0)
    assert set(dataset.clients[0].train.y) == {0, 1}
    x = np.concatenate([client.train.x for client in dataset.clients])
    assert (x.min(), x.max()) == (0, 1)


def test_noise_on_bytes_has_the_stated_spread_once_scaled(saved):
    x, y = pictures()
    true = load(saved(x=x // 4 + 100, y=y), scaling="range")
    noise = Corrupted("bad", Corruption(kind="noise", noise_std=0.04), ("sat-0",))
    noisy = WrongRows(true, [noise], 0).archive().clients[0].train.x
    assert noisy.dtype == np.uint8
    assert (noisy - true.clients[0].train.x.astype(float)).std() == pytest.approx(10.2, rel=0.07)


X, Y = pictures()


@pytest.mark.parametrize(
    ("arrays", "keys", "words"),
    [
        ({"x": X, "y": Y.astype(object)}, {}, "never loaded"),
        ({"arr_0": X}, {}, "has no array 'x', 'y'"),
        ({"x": X, "y": Y, "xs_test": X, "y_test": Y}, {}, "has no array 'x_test'"),
        ({"x": X, "y": Y[1:]}, {}, "one label for each of the 120 rows"),
        ({"x": X, "y": np.array(["a", "", "b"])[Y]}, {}, r"no class, first y\[1\]"),
        ({"images": X, "data": X, "y": Y}, {}, "could each be 'x'"),
        ({"x": X, "y": Y * 1e30}, {}, "whole numbers"),
        ({"x": X, "y": np.float16(Y / 4)}, {}, "whole numbers"),
        ({"x": X, "y": Y + 1, "classes": NAMES}, {}, "count them from 0"),
        ({"x": np.where(X == 7, np.nan, X), "y": Y}, {}, "NaN"),
        ({"x": X[:0], "y": Y[:0]}, {}, "must hold rows"),
        ({"x": X * 100.0, "y": Y}, {"scaling": "none"}, "clipped at 1000"),
        ({"x": X, "y": Y}, {"classes_by_group": {"lwo": [0]}}, "did you mean 'low'"),
        ({"x": X, "y": Y}, {"classes_by_group": {"low": 0, "high": 1}}, "holds the class '2'"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(saved, arrays, keys, words):
    with pytest.raises(InputError, match=words):
        load(saved(**arrays), **keys)


def test_a_bad_image_is_named(tmp_path):
    save_images(tmp_path, *pictures(12))
    odd = tmp_path / "town" / "odd.png"
    Image.new("RGB", (9, 9)).save(odd)
    with pytest.raises(InputError, match=r"odd.png: has 9 x 9 pixels .* has 7 x 5"):
        load(tmp_path)
    odd.write_bytes(odd.read_bytes()[:20])
    with pytest.raises(InputError, match=r"odd.png: is no grey or colour image"):
        load(tmp_path)


def test_a_run_sends_bytes_and_its_model_labels_new_images(saved, command, tmp_path):
    x, y = pictures()
    changes = {
        "data": None,
        "platforms.small": {"hidden": [], "adapter": False},
        "method": "centralized",
        "methods.centralized.least_steps": 100,
        "training": {"rounds": 2, "relay_learning_rate": 0.01},
        "groups.sat.count": 2,
    }
    data = {"source": "arrays", "file": str(saved(x=x, y=NAMES[y]))}
    scenario = sim.load_scenario("study-corruption", changes).with_changes({"data": data})
    run = sim.run_scenario(scenario, tmp_path / "run", figures=False)
    sent = run.messages.query("raw_rows > 0")
    assert (sent["bytes"] == 64 + sent["raw_rows"] * (5 * 7 * 3 + 2)).tolist() == [True] * 2
    assert run.samples["value"].abs().max() < 3

    def diagnosed(file):
        return command("diagnose", run.folder, file, "--out", tmp_path / "out.csv", "--overwrite")

    x, y = pictures(9, seed=1)
    assert diagnosed(saved(x=x)).status == 0
    assert pd.read_csv(tmp_path / "out.csv")["class"].tolist() == NAMES[y].tolist()
    assert diagnosed(save_images(tmp_path / "new", x, y)).status == 0
    found = pd.read_csv(tmp_path / "out.csv")
    assert found["class"].tolist() == [file.partition("/")[0] for file in found["file"]]
    assert "trained on uint8" in diagnosed(saved(x=x / 255)).err
    assert "a row has the shape (4, 7, 3)" in diagnosed(saved(x=x[:, 1:])).err
